use flatwork::prelude::*;

#[derive(Element)]
struct Metres(f64);

fn main() {}
