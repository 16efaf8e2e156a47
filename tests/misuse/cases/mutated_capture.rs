use flatwork::prelude::*;

fn total(xs: Arr<f32>) -> Exp<f32> {
    let mut total = lit(0.0);
    xs.map(|x| total += x);
    total
}

fn main() {}
