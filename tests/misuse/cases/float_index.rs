use flatwork::prelude::*;

fn lookup(xs: Arr<f32>, x: Exp<f32>) -> Exp<f32> {
    xs.at(x)
}

fn main() {}
