//! The CUDA back end of flatwork.

pub mod device;
