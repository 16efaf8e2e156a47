//! The two-layer networks of the GCN and GAT papers, and an epoch of training.

use flatwork::graph::Graph;
use flatwork::nn::{self, Adam, Dense, Dropout, Gat, GatExp, Gcn, GcnExp, Moments, Sparse};
use flatwork::prelude::*;

#[derive(Clone, Element)]
pub struct TwoLayers<L> {
    pub hidden: L,
    pub output: L,
}

/// A network that classifies nodes, with its paper's settings.
pub trait Classifier<F: Float>: Numeric<Scalar = F, Host = Self> {
    const DROPOUT: f64;
    const RATE: f64;
    const EPOCHS: u64;

    fn draw(features: usize, classes: usize, seed: Exp<u64>) -> Of<Self>;
    fn logits(layers: Of<Self>, g: Graph, x: Sparse<F>, dropout: Dropout) -> Dense<F>;
}

impl<F: Float> Classifier<F> for TwoLayers<Gcn<F>> {
    const DROPOUT: f64 = 0.5;
    const RATE: f64 = 0.01;
    const EPOCHS: u64 = 200;

    fn draw(features: usize, classes: usize, seed: Exp<u64>) -> Of<Self> {
        TwoLayersExp {
            hidden: GcnExp::new(features, 16, hash((seed, 0))),
            output: GcnExp::new(16, classes, hash((seed, 1))),
        }
    }

    fn logits(layers: Of<Self>, g: Graph, x: Sparse<F>, dropout: Dropout) -> Dense<F> {
        let h = layers.hidden.apply(g, dropout.fork(0).apply(x)).each(Exp::relu);
        layers.output.apply(g, dropout.fork(1).apply(h))
    }
}

impl<F: Float> Classifier<F> for TwoLayers<Gat<F>> {
    const DROPOUT: f64 = 0.6;
    const RATE: f64 = 0.005;
    const EPOCHS: u64 = 500;

    fn draw(features: usize, classes: usize, seed: Exp<u64>) -> Of<Self> {
        let hidden = GatExp::new(features, 8, 8, hash((seed, 0)));
        TwoLayersExp { hidden, output: GatExp::new(64, 1, classes, hash((seed, 1))) }
    }

    fn logits(layers: Of<Self>, g: Graph, x: Sparse<F>, dropout: Dropout) -> Dense<F> {
        let h = layers.hidden.apply(g, dropout.fork(0).apply(x), dropout.fork(1)).each(nn::elu);
        layers.output.apply(g, dropout.fork(2).apply(h), dropout.fork(3))
    }
}

/// Parameters, and what Adam keeps of them.
pub type State<P> = (P, Moments<P>);

/// A step of Adam on the whole graph, which learns from the (node, class) pairs. Gives the loss before it.
pub fn epoch<F: Float, P: Classifier<F>>(
    state: Of<State<P>>,
    (g, x, labelled): (Graph, Sparse<F>, Arr<(u32, u32)>),
    dropout: Dropout,
) -> (Exp<F>, Of<State<P>>) {
    let (nodes, classes) = labelled.unzip();
    let (loss, gradient) =
        value_and_grad(|p| nn::cross_entropy(P::logits(p, g, x, dropout).gather(nodes), classes), state.0);
    let adam = Adam { weight_decay: 5e-4, ..Adam::new(lit(P::RATE).cast::<F>()) };
    (loss, adam.step(state, gradient))
}
