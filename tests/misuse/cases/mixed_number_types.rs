use flatwork::prelude::*;

fn scale(x: Exp<f32>, n: Exp<u32>) -> Exp<f32> {
    x * n
}

fn main() {}
