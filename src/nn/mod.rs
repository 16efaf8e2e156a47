//! Neural networks on graphs, bags and sequences, written in the language. `docs/nn.md` is the overview.
//!
//! A layer is a struct of parameters. Inside a program its staged form has `new`, which draws them from a seed, and
//! `apply`. A model is a tuple or a derived struct of layers, so [`grad`] and the optimisers take it whole.
//!
//! ```
//! use flatwork::nn::{self, Linear, LinearExp};
//! use flatwork::{compile, eval, prelude::*};
//!
//! let step = compile(|layer: LinearExp<f32>, x: Arr<Vec<f32>>, classes: Arr<u32>| {
//!     let (loss, gradient) = value_and_grad(|layer| nn::cross_entropy(layer.apply(x), classes), layer);
//!     (loss, nn::sgd(layer, gradient, 0.5))
//! })?;
//!
//! let (x, classes) = (PArray::regular([1.0, 0.0, 0.0, 1.0], 2)?, PArray::from([2, 0]));
//! let mut layer: Linear<f32> = eval(7, |seed| LinearExp::<f32>::new(2, 3, seed))?;
//! let mut loss = f32::INFINITY;
//! for _ in 0..100 {
//!     (loss, layer) = step.run((layer, &x, &classes))?;
//! }
//! assert!(loss < 0.05);
//! # Ok::<(), flatwork::Error>(())
//! ```

mod attention;
mod dropout;
#[cfg(feature = "safetensors")]
mod files;
mod graph_layers;
pub mod init;
mod layers;
mod losses;
mod minibatches;
mod optimisers;

pub use attention::{attention, causal_attention};
pub use dropout::Dropout;
#[cfg(feature = "safetensors")]
pub use files::{load, save};
pub use graph_layers::{Gat, GatExp, Gcn, GcnExp, Sage, SageExp, with_self_loops};
pub use layers::{Feature, Linear, LinearExp, elu, embedding_bag, leaky_relu};
pub use losses::{accuracy, cross_entropy};
pub use minibatches::{batch_graphs, mean_pool, sample_neighbors, sample_subgraph};
pub use optimisers::{Adam, Moments, sgd, sgd_with_momentum};

use crate::prelude::*;

/// Rows of features, all of one width.
pub type Dense<F> = Arr<Vec<F>>;

/// Rows of (column, value) pairs.
pub type Sparse<F> = Arr<Vec<(u32, F)>>;

/// A literal of either float type.
fn real<F: Float>(x: f64) -> Exp<F> {
    lit(x).cast()
}
