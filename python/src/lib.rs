//! `flatwork._native`: the builder, the back ends and the models, for the Python package beside it.
//!
//! Python knows the types, and decides what each of its operators means. This crate passes that to the builder, and
//! moves data across. `flatwork/_native.pyi` describes it from the other side.

mod arguments;
mod arrow;
mod backend;
mod errors;
mod models;
mod offsets;
mod operations;
mod program;
mod results;
mod staging;
mod types;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        arrow::Arrow,
        backend::Backend,
        models::learn,
        program::Program,
        results::{Memory, Owned},
        staging::{Line, Node, stage},
        types::Type,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
