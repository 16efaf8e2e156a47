use flatwork::prelude::*;

fn run(program: Program<(Vec<f32>, u32), f32>, xs: &PArray<f64>) {
    let _ = program.run((xs, 1));
    let _ = program.run("1 2 3");
}

fn main() {}
