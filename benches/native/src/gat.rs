//! A graph attention layer, forward and backward, by hand. The graph is transposed beforehand.

use crate::dense::{FEATURES, Matrix, Row, add_scaled, feature_rows};
use crate::rows::{Columns, Rows, parts};
use crate::{Real, filling};
use flatwork_bench_bridge::{Job, Request, Result};
use rayon::prelude::*;
use std::{array::from_fn, ops::Range};

const HEADS: usize = 8;
const OUTPUTS: usize = FEATURES / HEADS;
const SLOPE: f64 = 0.2;

type Heads<F> = [F; HEADS];

#[derive(Clone, Copy, Default)]
struct Edge<F> {
    weight: Heads<F>,
    score_gradient: Heads<F>,
}

struct Layer<F: 'static> {
    /// The (node, edge) pairs that hear from each node.
    readers: Columns<(u32, u32)>,
    x: &'static [Row<F>],
    dy: &'static [Row<F>],
    weight: Matrix<'static, F>,
    receiver: &'static Row<F>,
    sender: &'static Row<F>,
    bias: &'static Row<F>,
}

pub fn prepare<F: Real>(request: &Request) -> Result<Job> {
    let rows = |name| feature_rows::<F>(request, name);
    let (x, dy, weight) = (rows("x")?, rows("dy")?, Matrix::of_rows(rows("weight")?));
    let (n, sources) = (x.len(), Rows::indices(request, "sources", x.len())?);
    let readers = sources.transpose(n, |u, edge| (u, edge as u32));
    let (by_receiver, by_sender) = (sources.cuts(request), readers.cuts(request));
    let [receiver, sender, bias] = [rows("receiver")?, rows("sender")?, rows("bias")?].map(|only| &only[0]);
    let layer = Layer { readers, x, dy, weight, receiver, sender, bias };

    let (mut h, mut dh, zeros) = (x.to_vec(), x.to_vec(), [F::zero(); HEADS]);
    let (mut sending, mut receiving_gradient) = (vec![zeros; n], vec![zeros; n]);
    let mut edges = vec![Edge::default(); sources.elements().len()];
    Ok(filling((2 * n + FEATURES + 3) * FEATURES, move |out: &mut [F]| {
        let (y, rest) = out.as_chunks_mut::<FEATURES>().0.split_at_mut(n);
        let (dx, gradients) = rest.split_at_mut(n);
        let node = |node| node;
        (parts(&by_sender, &mut h, node), parts(&by_sender, &mut sending, node)).into_par_iter().for_each(
            |((own, h), (_, sending))| {
                Matrix::of_rows(&x[own]).multiply(weight, F::one(), h.as_flattened_mut());
                sending.iter_mut().zip(h).for_each(|(sending, h)| *sending = dots(h, sender));
            },
        );
        let own_edges = parts(&by_receiver, &mut edges, |u| sources.start(u));
        (parts(&by_receiver, y, node), parts(&by_receiver, &mut receiving_gradient, node), own_edges)
            .into_par_iter()
            .for_each(|((own, y), (_, gradient), (_, mut edges))| {
                for (((u, vs), y), gradient) in own.clone().zip(sources.iter(own)).zip(y).zip(gradient) {
                    (*y, *gradient) = layer.receive(u, vs, &h, &sending, edges.split_off_mut(..vs.len()).unwrap());
                }
            });
        let tasks = (parts(&by_sender, &mut dh, node), parts(&by_sender, dx, node)).into_par_iter();
        let sums = tasks.map(|((own, dh), (_, dx))| layer.send_back(own, &h, &edges, &receiving_gradient, dh, dx));
        let total = sums.reduce_with(|mut sums, other| {
            add_scaled(sums.as_flattened_mut(), F::one(), other.as_flattened());
            sums
        });
        gradients.copy_from_slice(&total.expect("there is a task"));
        Ok(())
    }))
}

impl<F: Real> Layer<F> {
    /// Fills the edges that arrive at `u`. Gives its output, and the gradient of its score as a receiver.
    fn receive(
        &self,
        u: usize,
        vs: &[u32],
        h: &[Row<F>],
        sending: &[Heads<F>],
        edges: &mut [Edge<F>],
    ) -> (Row<F>, Heads<F>) {
        let receiving = dots(&h[u], self.receiver);
        let slope = |score: F| if score > F::zero() { F::one() } else { F::of(SLOPE) };
        let mut top = [F::neg_infinity(); HEADS];
        for (&v, edge) in vs.iter().zip(&mut *edges) {
            edge.weight = from_fn(|k| receiving[k] + sending[v as usize][k]);
            top = from_fn(|k| if edge.weight[k] > top[k] { edge.weight[k] } else { top[k] });
        }
        let (mut sums, mut total) = ([F::zero(); FEATURES], [0.0; HEADS]);
        for (&v, edge) in vs.iter().zip(&mut *edges) {
            edge.weight = from_fn(|k| (edge.weight[k] * slope(edge.weight[k]) - top[k] * slope(top[k])).exp());
            edge.score_gradient = dots(&self.dy[u], &h[v as usize]);
            total = from_fn(|k| total[k] + edge.weight[k].into());
            add_by_head(&mut sums, edge.weight, &h[v as usize]);
        }
        let scale = total.map(|total| F::of(1.0 / f64::max(total, 1.0)));
        let (products, mut gradient, mut y) = (dots(&self.dy[u], &sums), [F::zero(); HEADS], *self.bias);
        add_by_head(&mut y, scale, &sums);
        for (&v, edge) in vs.iter().zip(edges) {
            for k in 0..HEADS {
                edge.weight[k] *= scale[k];
                let factor = edge.weight[k] * slope(receiving[k] + sending[v as usize][k]);
                edge.score_gradient[k] = factor * (edge.score_gradient[k] - products[k] * scale[k]);
                gradient[k] += edge.score_gradient[k];
            }
        }
        (y, gradient)
    }

    /// Fills the gradients of these nodes. Gives their share of those of the weight, receiver, sender and bias.
    fn send_back(
        &self,
        own: Range<usize>,
        h: &[Row<F>],
        edges: &[Edge<F>],
        receiving_gradient: &[Heads<F>],
        dh: &mut [Row<F>],
        dx: &mut [Row<F>],
    ) -> Vec<Row<F>> {
        let [mut receiver, mut sender, mut bias] = [[F::zero(); FEATURES]; 3];
        for ((v, readers), dh) in own.clone().zip(self.readers.iter(own.clone())).zip(&mut *dh) {
            let (mut sums, mut sending_gradient) = ([F::zero(); FEATURES], [F::zero(); HEADS]);
            for &(u, edge) in readers {
                let edge = &edges[edge as usize];
                add_by_head(&mut sums, edge.weight, &self.dy[u as usize]);
                add_scaled(&mut sending_gradient, F::one(), &edge.score_gradient);
            }
            add_by_head(&mut sums, receiving_gradient[v], self.receiver);
            add_by_head(&mut sums, sending_gradient, self.sender);
            *dh = sums;
            add_by_head(&mut receiver, receiving_gradient[v], &h[v]);
            add_by_head(&mut sender, sending_gradient, &h[v]);
            add_scaled(&mut bias, F::one(), &self.dy[v]);
        }
        let (dh, mut gradients) = (Matrix::of_rows(dh), vec![[F::zero(); FEATURES]; FEATURES]);
        dh.multiply(self.weight.transposed(), F::one(), dx.as_flattened_mut());
        Matrix::of_rows(&self.x[own]).transposed().multiply(dh, F::one(), gradients.as_flattened_mut());
        gradients.extend([receiver, sender, bias]);
        gradients
    }
}

/// The dot product of each head's features, added up as a tree so that it vectorises.
#[inline(always)]
fn dots<F: Real>(a: &Row<F>, b: &Row<F>) -> Heads<F> {
    from_fn(|k| {
        let terms: [F; OUTPUTS] = from_fn(|j| a[k * OUTPUTS + j] * b[k * OUTPUTS + j]);
        let four: [F; 4] = from_fn(|j| terms[j] + terms[j + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    })
}

#[inline(always)]
fn add_by_head<F: Real>(sums: &mut Row<F>, factors: Heads<F>, terms: &Row<F>) {
    for ((sums, factor), terms) in
        sums.as_chunks_mut::<OUTPUTS>().0.iter_mut().zip(factors).zip(terms.as_chunks::<OUTPUTS>().0)
    {
        add_scaled(sums, factor, terms);
    }
}
