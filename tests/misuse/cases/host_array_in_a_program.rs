use flatwork::prelude::*;

fn copies(xs: Arr<u32>, table: &PArray<f32>) {
    xs.map(|_| table.clone());
}

fn main() {}
