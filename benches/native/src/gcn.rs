//! An epoch of a two-layer graph convolution, by hand. The graph and the features are transposed beforehand, and the
//! last layer is computed only at the labelled nodes.

use crate::Real;
use crate::dense::add_scaled;
use crate::rows::{Columns, Rows, parts};
use flatwork_bench_bridge::{Job, Request, Result};
use rayon::prelude::*;
use std::array::from_fn;

const HIDDEN: usize = 16;
const CLASSES: usize = 7;
const DROPOUT: f64 = 0.5;

type Hidden<F> = [F; HIDDEN];

/// A row of parameters, with Adam's two means.
#[derive(Clone, Copy)]
struct Trained<F> {
    values: Hidden<F>,
    means: [Hidden<F>; 2],
}

struct Training<F: 'static> {
    graph: Rows<u32>,
    readers: Columns<u32>,
    scales: Vec<F>,
    words: Rows<u32>,
    counts: &'static [F],
    /// The (node, position, count) of each use of a word.
    uses: Columns<(u32, u32, F)>,
    labelled: Vec<(u32, u32)>,
    node_cuts: Vec<usize>,
    word_cuts: Vec<usize>,
    dropout: f64,
    steps: i32,
    table: Vec<Trained<F>>,
    /// A row of the output's weights for each class, then the hidden bias, then the output's.
    small: Vec<Trained<F>>,
    scratch: [Vec<Hidden<F>>; 3],
}

/// Each call is the next epoch. Its result is the losses of the first epochs without dropout.
pub fn prepare<F: Real>(request: &Request) -> Result<Job> {
    let mut exact = Training::<F>::new(request, 0.0)?;
    let losses = (0..request.array::<u32>("checked")?[0]).map(|_| exact.epoch()).collect();
    let mut training = Training::<F>::new(request, DROPOUT)?;
    let run = move |_: &mut Vec<f64>| {
        std::hint::black_box(training.epoch());
        Ok(())
    };
    Ok(Job::new(losses, run, Vec::clone))
}

impl<F: Real> Training<F> {
    fn new(request: &Request, dropout: f64) -> Result<Self> {
        let trained = |given: &[F]| Trained {
            values: from_fn(|j| given.get(j).copied().unwrap_or_default()),
            means: [[F::zero(); HIDDEN]; 2],
        };
        let table: Vec<_> = request.array::<F>("hidden_weight")?.chunks(HIDDEN).map(trained).collect();
        let output = request.array::<F>("output_weight")?;
        assert_eq!(output.len(), HIDDEN * CLASSES);
        let by_class = (0..CLASSES).map(|class| trained(&from_fn::<F, HIDDEN, _>(|j| output[j * CLASSES + class])));
        let small = by_class.chain([request.array("hidden_bias")?, request.array("output_bias")?].map(trained));

        let (words, counts) = (Rows::indices(request, "columns", table.len())?, request.array::<F>("values")?);
        let (graph, n) = (Rows::<u32>::cut_at(request, "graph", "sources")?, words.count());
        let uses = words.transpose(table.len(), |node, position| (node, position as u32, counts[position]));
        let labelled = request.array::<u32>("nodes")?.iter().copied().zip(request.array("classes")?.iter().copied());
        Ok(Self {
            readers: graph.transpose(n, |u, _| u),
            scales: graph.iter(0..n).map(|vs| F::of(vs.len() as f64).sqrt().recip()).collect(),
            labelled: labelled.collect(),
            node_cuts: words.cuts(request),
            word_cuts: uses.cuts(request),
            steps: 0,
            small: small.collect(),
            scratch: from_fn(|_| vec![[F::zero(); HIDDEN]; n]),
            graph,
            words,
            counts,
            uses,
            dropout,
            table,
        })
    }

    fn epoch(&mut self) -> f64 {
        self.steps += 1;
        let Self { graph, words, counts, dropout, steps, .. } = *self;
        let (scales, small, [sent, active, slopes]) = (&self.scales, &self.small, &mut self.scratch);
        let (least, gain) = ((dropout * 2f64.powi(32)) as u32, F::of(1.0 / (1.0 - dropout)));
        let kept = |position: usize| if draw(steps, position) < least { F::zero() } else { gain };
        let sum = |table: &[Hidden<F>], rows: &[u32], scale: F| {
            let mut sums = [F::zero(); HIDDEN];
            rows.iter().for_each(|&row| add_scaled(&mut sums, scale, &table[row as usize]));
            sums
        };

        fill(&self.node_cuts, sent, |u, out| {
            let (mut sums, own) = ([F::zero(); HIDDEN], words.start(u)..words.start(u + 1));
            for ((position, &word), &count) in own.clone().zip(&words.elements()[own.clone()]).zip(&counts[own]) {
                add_scaled(&mut sums, kept(position) * count, &self.table[word as usize].values);
            }
            *out = sums.map(|sum| sum * scales[u]);
        });
        fill(&self.node_cuts, active, |u, out| {
            let (sums, first) = (sum(sent, graph.row(u), scales[u]), counts.len() + u * HIDDEN);
            *out = from_fn(|j| (sums[j] + small[CLASSES].values[j]).max(F::zero()) * kept(first + j) * scales[u]);
        });

        let (mut loss, mut gradients) = (0.0, [[F::zero(); HIDDEN]; CLASSES + 2]);
        let share = F::of(self.labelled.len() as f64).recip();
        slopes.as_flattened_mut().fill(F::zero());
        for &(u, class) in &self.labelled {
            let (u, class) = (u as usize, class as usize);
            let heard = sum(active, graph.row(u), scales[u]);
            let logits: [F; CLASSES] = from_fn(|c| {
                heard.iter().zip(&small[c].values).fold(small[CLASSES + 1].values[c], |sum, (&a, &b)| sum + a * b)
            });
            let top = logits.into_iter().fold(F::neg_infinity(), F::max);
            let weights = logits.map(|logit| (logit - top).exp());
            let (total, mut back) = (weights.into_iter().fold(F::zero(), F::add), [F::zero(); HIDDEN]);
            loss += ((total.ln() + top - logits[class]) * share).into();
            for c in 0..CLASSES {
                let slope = (weights[c] / total - F::of((c == class).into())) * share;
                add_scaled(&mut gradients[c], slope, &heard);
                add_scaled(&mut back, slope * scales[u], &small[c].values);
                gradients[CLASSES + 1][c] += slope;
            }
            for v in graph.row(u).iter().map(|&v| v as usize) {
                let passed: Hidden<F> = from_fn(|j| if active[v][j] > F::zero() { back[j] * gain } else { F::zero() });
                add_scaled(&mut gradients[CLASSES], scales[v], &passed);
                add_scaled(&mut slopes[v], scales[v] * scales[v], &passed);
            }
        }

        fill(&self.node_cuts, sent, |v, out| *out = sum(slopes, self.readers.column(v), scales[v]));
        let adam = adam(steps);
        fill(&self.word_cuts, &mut self.table, |word, row| {
            let mut gradient = [F::zero(); HIDDEN];
            for &(u, position, count) in self.uses.column(word) {
                add_scaled(&mut gradient, kept(position as usize) * count, &sent[u as usize]);
            }
            adam(row, gradient);
        });
        self.small.iter_mut().zip(gradients).for_each(|(row, gradient)| adam(row, gradient));
        loss
    }
}

fn fill<T: Send>(cuts: &[usize], out: &mut [T], f: impl Fn(usize, &mut T) + Sync) {
    parts(cuts, out, |row| row).into_par_iter().for_each(|(own, out)| own.zip(out).for_each(|(row, out)| f(row, out)));
}

#[inline(always)]
fn draw(step: i32, position: usize) -> u32 {
    let mixed = ((step as u64) << 32 | position as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

fn adam<F: Real>(steps: i32) -> impl Fn(&mut Trained<F>, Hidden<F>) + Sync {
    let (rate, unbias) = (F::of(0.01 / (1.0 - 0.9f64.powi(steps))), F::of(1.0 / (1.0 - 0.999f64.powi(steps))));
    move |Trained { values, means: [mean, square] }, gradient| {
        for j in 0..HIDDEN {
            let g = gradient[j] + F::of(5e-4) * values[j];
            mean[j] = F::of(0.9) * mean[j] + F::of(0.1) * g;
            square[j] = F::of(0.999) * square[j] + F::of(0.001) * g * g;
            values[j] -= rate * mean[j] / ((square[j] * unbias).sqrt() + F::of(1e-8));
        }
    }
}
