use flatwork::prelude::*;

fn magnitude(x: Exp<f32>) -> Exp<f32> {
    if x.lt(0.0) { -x } else { x }
}

fn main() {}
