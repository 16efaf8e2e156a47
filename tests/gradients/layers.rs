//! The layers of neural networks, as users write them.

use crate::differences::{check_gradient, check_twice, matrix, numbers};
use flatwork::graph::Graph;
use flatwork::prelude::*;

pub type Sparse = Arr<Vec<(u32, f64)>>;
pub type Dense = Arr<Vec<f64>>;

pub fn spmv(m: Sparse, x: Arr<f64>) -> Arr<f64> {
    m.map(|row| row.map(|(j, a)| a * x.at(j)).sum())
}

pub fn spmm(m: Sparse, x: Dense) -> Dense {
    m.map(|row| row.map(|(j, a)| a * x.at(j)).sum_rows(x.width()))
}

pub fn logistic_loss(w: Arr<f64>, x: Sparse, y: Arr<f64>) -> Exp<f64> {
    (y * spmv(x, w)).map(|margin| (1.0 + (-margin).exp()).ln()).sum() + 0.5 * w.dot(w)
}

pub fn embedding_bag(table: Dense, bags: Graph) -> Dense {
    bags.map(|bag| table.gather(bag).mean_rows(table.width()))
}

pub fn gcn_layer(g: Graph, x: Dense, (weight, bias): (Dense, Arr<f64>)) -> Dense {
    let h = x.matmul(weight);
    let scale = g.map(|vs| 1.0 / (vs.len() + 1).cast::<f64>().sqrt());
    g.indices().map(|u| {
        let messages = g.at(u).push(u).map(|v| scale.at(u) * scale.at(v) * h.at(v));
        (messages.sum_rows(h.width()) + bias).map(Exp::relu)
    })
}

/// A projection, and the attention vectors of the receiver and the sender.
pub type Head = (Vec<Vec<f64>>, Vec<f64>, Vec<f64>);

pub fn gat_head(g: Graph, x: Dense, (w, to, from): Of<Head>) -> Dense {
    let h = x.matmul(w);
    let (receiver, sender) = (h.map(|h| h.dot(to)), h.map(|h| h.dot(from)));
    g.indices().map(|u| {
        let vs = g.at(u).push(u);
        let alpha = (receiver.at(u) + sender.gather(vs)).map(|e| e.max(0.2 * e)).softmax();
        vs.zip(alpha).map(|(v, a)| a * h.at(v)).sum_rows(h.width())
    })
}

pub fn gat_layer(g: Graph, x: Dense, heads: Arr<Head>) -> Dense {
    heads.map(|head| gat_head(g, x, head)).transpose().map(Arr::concat)
}

/// Each head attends with its own chunk of the features, and has its own scores.
pub fn chunked_attention(g: Graph, x: Dense, by: Dense) -> Dense {
    attention_by_heads(g, x.map(|row| row.chunks(by.width())), by)
}

/// The same, with the chunks cut one by one.
pub fn sliced_attention(g: Graph, x: Dense, by: Dense) -> Dense {
    let w = by.width();
    attention_by_heads(g, x.map(|row| range(by.len()).map(|k| row.slice(k * w, k * w + w))), by)
}

fn attention_by_heads(g: Graph, h: Arr<Vec<Vec<f64>>>, by: Dense) -> Dense {
    let outputs = by.width();
    let scores = h.map(|heads| heads.zip(by).map(|(h, by)| h.dot(by)));
    g.zip(scores).map(|(vs, own)| {
        own.enumerate().flat_map(|(k, own)| {
            let weights = vs.map(|v| (own * scores.at(v).at(k)).tanh()).softmax();
            vs.zip(weights).map(|(v, weight)| weight * h.at(v).at(k)).sum_rows(outputs)
        })
    })
}

pub fn heads(count: u64, inputs: usize, outputs: usize) -> Vec<Head> {
    let head = |k| (matrix(k, inputs, outputs).to_vec(), numbers(k + 50, outputs), numbers(k + 90, outputs));
    (0..count).map(head).collect()
}

fn small_graph() -> Vec<Vec<u32>> {
    vec![vec![1, 2, 4], vec![], vec![0, 0], vec![2], vec![3, 2, 1, 0]]
}

fn small_matrix() -> Vec<Vec<(u32, f64)>> {
    small_graph().into_iter().zip(0..).map(|(row, seed)| row.into_iter().zip(numbers(seed, 9)).collect()).collect()
}

#[test]
fn sparse_products() {
    check_twice(&numbers(1, 5), (&small_matrix(), &numbers(2, 5)), |w, (x, y)| logistic_loss(w, x, y));
    check_twice(&matrix(1, 5, 3), &small_matrix(), |x, m| spmm(m, x));
    check_twice(&matrix(1, 7, 3), &small_graph(), embedding_bag);
}

#[test]
fn graph_convolution() {
    let at = (&matrix(1, 5, 3), (&matrix(2, 3, 2), &numbers(3, 2)));
    check_twice(at, &small_graph(), |(x, layer), g| gcn_layer(g, x, layer));
}

#[test]
fn graph_attention() {
    check_gradient((&matrix(1, 5, 3), &heads(2, 3, 2)), &small_graph(), |(x, heads), g| gat_layer(g, x, heads));
    check_twice(&heads(1, 3, 2), (&small_graph(), &matrix(1, 5, 3)), |heads, (g, x)| gat_layer(g, x, heads));
}

#[test]
fn attention_by_chunks() {
    check_twice((&matrix(1, 5, 6), &matrix(2, 3, 2)), &small_graph(), |(x, by), g| chunked_attention(g, x, by));
    check_twice((&matrix(1, 5, 6), &matrix(2, 3, 2)), &small_graph(), |(x, by), g| sliced_attention(g, x, by));
    check_twice(&numbers(1, 14), &small_graph(), |flat, g| g.map(|vs| flat.chunks(3).gather(vs).each(Exp::sin)));
}

#[test]
fn attention_with_heads_side_by_side() {
    check_twice((&matrix(1, 5, 6), &matrix(2, 3, 2)), &small_graph(), |(x, by), g| {
        let scores = x.map(|row| by.concat().zip(row).reshape(3, 2).map(|head| head.map(|(by, x)| by * x).sum()));
        g.map(|vs| {
            let weights = scores.gather(vs).softmax_rows(3);
            vs.zip(weights).map(|(v, weights)| x.at(v) * weights.repeat_each(2)).sum_rows(6)
        })
    });
    check_twice(&numbers(1, 15), &small_graph(), |flat, g| g.map(|vs| flat.reshape(5, 3).gather(vs).each(Exp::sin)));
}

#[test]
fn messages_along_a_list_of_edges() {
    let edges = [(0u32, 1u32), (2, 1), (1, 0), (2, 2)];
    check_twice(&matrix(1, 3, 2), &edges, |h, edges| {
        let messages = edges.map(|(u, v)| (v, (h.at(u) * h.at(v)).map(Exp::tanh)));
        messages.group(h.len()).map(|arriving| arriving.sum_rows(h.width()))
    });
}

#[test]
fn causal_attention() {
    let batch = |seed| [0, 4, 1].map(|tokens| matrix(seed + tokens as u64, tokens, 2).to_vec());
    check_gradient((&batch(1), &batch(10), &batch(20)), (), |qkv, ()| {
        zip(qkv).map(|(q, k, v)| {
            q.enumerate().map(|(t, q)| {
                let weights = k.take(t + 1).map(|k| q.dot(k) / q.len().cast::<f64>().sqrt()).softmax();
                weights.zip(v.take(t + 1)).map(|(a, v)| a * v).sum_rows(v.width())
            })
        })
    });
}
