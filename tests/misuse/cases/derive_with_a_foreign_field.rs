use flatwork::prelude::*;

#[derive(Clone, Element)]
struct Person {
    age: u32,
    name: String,
}

fn main() {}
