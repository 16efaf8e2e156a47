use flatwork::prelude::*;

#[derive(Clone, Element)]
enum Shape {
    Dot,
    Square(f32),
}

fn area(shape: Exp<Shape>) -> Exp<f32> {
    shape.case(|shape| match shape {
        ShapeCase::Square(side) => side * side,
    })
}

fn main() {}
