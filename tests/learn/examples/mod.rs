//! The programs of the examples, against plain loops on small inputs.

mod belief;
mod classify;
mod density;
mod image;
mod tabu;
