//! Nested data parallelism: maps inside maps over ragged data, compiled to flat, fused, load-balanced kernels.
//!
//! A program is an ordinary Rust function of handles ([`Exp`], [`Arr`], [`Opt`] and tuples of them). [`compile`] runs
//! it once to record what it does, and the [`Program`] then runs on host data ([`PArray`], [`PView`], slices).
//!
//! ```
//! use flatwork::prelude::*;
//!
//! fn spmv(m: Arr<Vec<(u32, f32)>>, x: Arr<f32>) -> Arr<f32> {
//!     m.map(|row| row.map(|(j, a)| a * x.at(j)).sum())
//! }
//!
//! let m = PArray::from(vec![vec![(0, 1.0), (2, 2.0)], vec![(0, 3.0), (1, 4.0), (2, 5.0)], vec![(3, 6.0)]]);
//! let x = PArray::from(vec![1.0, 2.0, 3.0, 4.0]);
//! let y = flatwork::compile(spmv)?.run((&m, &x))?;
//! assert_eq!(y.to_vec(), [7.0, 26.0, 24.0]);
//! # Ok::<(), flatwork::Error>(())
//! ```
//!
//! Closures are `Fn`, so that changing a variable from inside a map, which would happen once and not per element, does
//! not compile:
//!
//! ```compile_fail,E0596
//! # use flatwork::prelude::*;
//! fn total(xs: Arr<f32>) -> Exp<f32> {
//!     let mut total = lit(0.0);
//!     xs.map(|x| total += x);
//!     total
//! }
//! ```

/// A documentation example that can use the prelude, `eval` and `?`.
macro_rules! example {
    ($($line:expr),*) => {
        concat!("```\n# use flatwork::{eval, prelude::*};\n", $($line, "\n",)* "# Ok::<(), flatwork::Error>(())\n```")
    };
}

// Derived code names the crate as its users do.
extern crate self as flatwork;

pub mod approximate;
mod arg;
mod backend;
mod classes;
mod element;
#[cfg(any(feature = "arrow", feature = "ndarray", feature = "sprs"))]
pub mod exchange;
pub mod graph;
pub mod io;
pub mod learn;
pub mod linalg;
pub mod nn;
mod outline;
mod plan;
mod program;
#[doc(hidden)]
pub mod raw;
mod recording;
mod staged;
mod steps;
#[doc(hidden)]
pub mod untyped;

pub use arg::{Arg, OfArg};
pub use backend::{Backend, Reference};
pub use classes::{Bits, Float, Int, Num, Scalar};
pub use element::{Arr, Element, Exp, HostOf, Index, IntoStaged, Numeric, Of, Opt, Ordered, Staged};
pub use flatwork_cpu::{Cost, Cpu};
#[cfg(feature = "cuda")]
pub use flatwork_cuda::{Cuda, Traffic};
pub use flatwork_derive::Element;
pub use flatwork_host::interruptible;
pub use flatwork_segmented::simd::Isa;
pub use flatwork_segmented::{Error, ErrorKind, Output, PArray, PView, Result, Stored};
pub use plan::Plan;
pub use program::{Program, StagedFn, compile, eval, eval_on};
pub use staged::*;

/// What programs are written with.
pub mod prelude {
    pub use crate::{Arr, Element, Exp, IntoStaged, Of, Opt, PArray, PView, Program, Staged};
    pub use crate::{Compare, Float, Int, Num, Numeric, Ordered, Scalar, Tensor};
    pub use crate::{
        array, constant, empty, hash, lit, none, random, random_normal, range, range_by, repeat, some, zip,
    };
    pub use crate::{cond, debug, ensure, fix, select, until_converged, while_loop};
    pub use crate::{custom_gradient, grad, stop_gradient, value_and_grad, vjp};
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../docs/types.md")]
struct Types;

#[cfg(doctest)]
#[doc = include_str!("../docs/costs.md")]
struct Costs;

#[cfg(doctest)]
#[doc = include_str!("../docs/linalg.md")]
struct LinearAlgebra;

#[cfg(doctest)]
#[doc = include_str!("../docs/nn.md")]
struct NeuralNetworks;

#[cfg(doctest)]
#[doc = include_str!("../docs/learn.md")]
struct Learning;

#[cfg(doctest)]
#[doc = include_str!("../docs/approximation.md")]
struct Approximation;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/cuda.md")]
struct CudaGuide;
