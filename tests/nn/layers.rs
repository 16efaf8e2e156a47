//! Each layer against a plain loop, and its gradient against finite differences.

use crate::check::{check, check_close, check_error, skewed_rows};
use crate::differences::{check_gradient, matrix, numbers};
use flatwork::nn::{self, Dropout, Gat, Gcn, Linear, Sage};
use flatwork::{ErrorKind, eval, prelude::*};

type Rows = Vec<Vec<f64>>;

const NODES: usize = 12;

fn graph() -> Vec<Vec<u32>> {
    skewed_rows(NODES, NODES as u32)
}

fn product(x: &PArray<Vec<f64>>, weight: &PArray<Vec<f64>>) -> Rows {
    let weight = weight.to_vec();
    let entry = |row: &[f64], j: usize| row.iter().zip(&weight).map(|(x, w)| x * w[j]).sum();
    x.iter().map(|row| (0..weight[0].len()).map(|j| entry(&row, j)).collect()).collect()
}

fn each_output(width: usize, f: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..NODES * width).map(|i| f(i / width, i % width)).collect()
}

fn softmax(scores: impl Iterator<Item = f64>) -> Vec<f64> {
    let weights: Vec<f64> = scores.map(f64::exp).collect();
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}

fn gat(heads: usize, outputs: usize) -> Gat<f64> {
    let (receiver, sender) = (matrix(3, heads, outputs), matrix(4, heads, outputs));
    Gat { weight: matrix(2, 4, heads * outputs), receiver, sender, bias: numbers(5, heads * outputs).into() }
}

#[test]
fn sparse_rows_give_what_their_dense_form_does() {
    let layer = Linear { weight: matrix(1, 3, 2), bias: PArray::from([0.5, -0.5]) };
    let sparse = [vec![(2u32, 1.0), (0, 2.0), (2, 3.0)], vec![]];
    let product = product(&PArray::from([vec![2.0, 0.0, 4.0]]), &layer.weight).concat();
    check_close((&layer, &sparse), |(layer, x)| layer.apply(x), &[product[0] + 0.5, product[1] - 0.5, 0.5, -0.5], 1e-9);
    check_gradient(&layer, &sparse, |layer, x| layer.apply(x));
}

#[test]
fn graph_convolution() {
    let (g, x, layer) = (graph(), matrix(1, NODES, 4), Gcn { weight: matrix(2, 4, 3), bias: numbers(3, 3).into() });
    let h = product(&x, &layer.weight);
    let scale = |u: usize| if g[u].is_empty() { 0.0 } else { (g[u].len() as f64).powf(-0.5) };
    let sum = |u: usize, j: usize| g[u].iter().map(|&v| scale(u) * scale(v as usize) * h[v as usize][j]).sum::<f64>();
    let expected = each_output(3, |u, j| sum(u, j) + layer.bias.as_slice()[j]);
    check_close((&layer, &g, &x), |(layer, g, x)| layer.apply(g, x), &expected, 1e-9);
    check_gradient((&layer, &x), &g, |(layer, x), g| layer.apply(g, x));
}

#[test]
fn graph_sage() {
    let (g, x) = (graph(), matrix(1, NODES, 4));
    let layer = Sage { own: matrix(2, 4, 3), neighbors: matrix(3, 4, 3), bias: numbers(4, 3).into() };
    let (own, sent) = (product(&x, &layer.own), product(&x, &layer.neighbors));
    let mean = |u: usize, j: usize| g[u].iter().map(|&v| sent[v as usize][j] / g[u].len() as f64).sum::<f64>();
    let expected = each_output(3, |u, j| own[u][j] + mean(u, j) + layer.bias.as_slice()[j]);
    check_close((&layer, &g, &x), |(layer, g, x)| layer.apply(g, x), &expected, 1e-9);
    check_gradient((&layer, &x), &g, |(layer, x), g| layer.apply(g, x));
}

#[test]
fn graph_attention() {
    for (heads, outputs) in [(1, 7), (3, 2)] {
        let (g, x, layer) = (graph(), matrix(1, NODES, 4), gat(heads, outputs));
        let h = product(&x, &layer.weight);
        let expected = each_output(heads * outputs, |u, j| {
            let head = j / outputs;
            let score = |v: usize, by: &PArray<Vec<f64>>| -> f64 {
                h[v][head * outputs..].iter().zip(&by.to_vec()[head]).map(|(h, by)| h * by).sum()
            };
            let scores = g[u].iter().map(|&v| score(u, &layer.receiver) + score(v as usize, &layer.sender));
            let weights = softmax(scores.map(|e| e.max(0.2 * e)));
            g[u].iter().zip(weights).map(|(&v, a)| a * h[v as usize][j]).sum::<f64>() + layer.bias.as_slice()[j]
        });
        check_close((&layer, &g, &x), |(layer, g, x)| layer.apply(g, x, Dropout::OFF), &expected, 1e-9);
        check_gradient((&layer, &x), &g, |(layer, x), g| layer.apply(g, x, Dropout::new(0.3, lit(1))));
    }
}

#[test]
fn attention_within_sequences() {
    let batch = |seed| [0, 5, 1, 3].map(|tokens| matrix(seed + tokens as u64, tokens, 4).to_vec());
    let (q, k, v) = (batch(10), batch(20), batch(30));
    for is_causal in [false, true] {
        let mut expected = Vec::new();
        for (s, t) in (0..4).flat_map(|s| (0..q[s].len()).map(move |t| (s, t))) {
            let seen = &k[s][..if is_causal { t + 1 } else { k[s].len() }];
            let weights = softmax(seen.iter().map(|key| key.iter().zip(&q[s][t]).map(|(k, q)| k * q / 2.0).sum()));
            expected.extend((0..4).map(|j| weights.iter().zip(&v[s]).map(|(a, v)| a * v[j]).sum::<f64>()));
        }
        let attend = if is_causal { nn::causal_attention::<f64> } else { nn::attention };
        check_close((&q, &k, &v), |qkv| zip(qkv).map(|(q, k, v)| attend(q, k, v)), &expected, 1e-9);
        check_gradient((&q, &k, &v), (), |qkv, ()| zip(qkv).map(|(q, k, v)| attend(q, k, v)));
    }
}

#[test]
fn cross_entropy_and_its_gradient_are_safe_for_large_logits() {
    let data = (&[vec![5000.0f32, 0.0], vec![0.0, 0.0]], &[1, 0]);
    let gradient = |(logits, classes)| grad(|logits| nn::cross_entropy(logits, classes), logits);
    check_close(data, |(logits, classes)| nn::cross_entropy(logits, classes), &[2500.0 + 2f64.ln() / 2.0], 1e-6);
    check_close(data, gradient, &[0.5, -0.5, -0.25, 0.25], 1e-6);
}

#[test]
fn activations_have_finite_slopes_far_out() {
    let slopes = |xs: Arr<f32>| (xs.map(|x| grad(nn::elu, x)), xs.map(|x| grad(|x| nn::leaky_relu(x, 0.25), x)));
    check(&[-5000.0, 0.0, 5000.0], slopes, (vec![0.0, 1.0, 1.0], vec![0.25, 0.25, 1.0]));
}

#[test]
fn dropout_takes_its_share_and_forks_are_independent() {
    let (first, second) = eval(7, |seed| {
        let drop = |key: u32| Dropout::new(0.25, seed).fork(key).apply(repeat(repeat(3.0f32, 100), 100)).concat();
        (drop(0), drop(1))
    })
    .unwrap();
    let both = first.iter().zip(second.iter()).filter(|&pair| pair == (0.0, 0.0)).count();
    assert!(first.iter().all(|x| x == 0.0 || x == 4.0));
    assert!((2300..2700).contains(&first.iter().filter(|&x| x == 0.0).count()) && (520..730).contains(&both));
    check(&[vec![(4u32, 1.0f32)]], |rows| Dropout::OFF.fork(1).apply(rows), vec![vec![(4, 1.0)]]);
}

#[test]
fn a_mistake_is_an_error_at_the_callers_line() {
    let (layer, x) = (gat(2, 2), matrix(1, 2, 4));
    let apply = |(layer, g, x): (nn::GatExp<f64>, _, Arr<Vec<f64>>)| layer.apply(g, x, Dropout::OFF);
    check_error(
        (&layer, &[vec![2], vec![]], &x),
        apply,
        ErrorKind::OutOfBounds,
        "index 2 is out of bounds for length 2",
    );
    let message = "a row of the left matrix has 3 elements, but the right one has 4 rows";
    check_error((&layer, &[vec![1], vec![]], &matrix(1, 2, 3)), apply, ErrorKind::Shape, message);
    let message = "the graph and the features differ in their numbers of nodes";
    check_error((&layer, &[vec![1]], &x), apply, ErrorKind::Assertion, message);
    let loss = |(logits, classes)| nn::cross_entropy(logits, classes);
    check_error((&x, &[0, 4]), loss, ErrorKind::OutOfBounds, "index 4 is out of bounds for length 4");
    let message = "the dropout rate is not at least 0 and below 1";
    check_error(&x, |x| Dropout::new(1.0, lit(0)).apply(x), ErrorKind::Assertion, message);
}
