use flatwork::prelude::*;

#[derive(Clone, Element)]
struct Entry {
    column: u32,
    value: f32,
}

fn double(entry: EntryExp) -> EntryExp {
    entry.each(|x| x + x)
}

fn main() {}
