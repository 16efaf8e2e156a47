use flatwork::prelude::*;

#[derive(Clone, Copy, Element)]
union Word {
    int: u32,
    float: f32,
}

#[derive(Clone, Element)]
enum Never {}

#[derive(Clone, Element)]
struct Tree {
    children: Vec<Tree>,
}

#[derive(Clone, Element)]
enum List {
    Nil,
    Cons(u32, Box<Self>),
}

#[derive(Clone, Element)]
struct Table {
    values: &'static [f32],
}

#[derive(Clone, Element)]
struct Window<'a> {
    values: PView<'a, f32>,
}

fn main() {}
