//! Every primitive, on every instruction set of this processor, against plain scalar Rust.

mod accuracy;
mod inputs;
mod lanewise;
mod rows;
