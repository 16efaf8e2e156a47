//! Whole programs as users write them without `flatwork::graph` and `flatwork::nn`.

use crate::check::{check, check_close, plain_backends};
use crate::learning::dropout;
use crate::programs::{Dense, Sparse, adam, logistic_loss, spmv};
use crate::types::{Linear, LinearExp};
use flatwork::graph::Graph;
use flatwork::{ErrorKind, Reference, Result, compile, eval, io, prelude::*};

#[test]
fn first_page() -> Result<()> {
    let m = PArray::from(vec![vec![(0, 1.0), (2, 2.0)], vec![(0, 3.0), (1, 4.0), (2, 5.0)], vec![(3, 6.0)]]);
    let x = PArray::from(vec![1.0, 2.0, 3.0, 4.0]);
    let y = flatwork::compile(spmv)?.run((&m, &x))?;
    assert_eq!(y.to_vec(), [7.0, 26.0, 24.0]);

    let error = compile(spmv)?.run_on(&Reference, (&m, &[1.0])).unwrap_err();
    assert_eq!((error.kind(), error.row()), (ErrorKind::OutOfBounds, &[0, 1][..]));
    assert_eq!(compile(spmv)?.explain((&m, &x))?.kernels, 1);
    Ok(())
}

fn edges(g: Graph) -> Arr<(u32, u32)> {
    g.indices().flat_map(|u| g.at(u).map(|v| (u, v)))
}

/// Hops from `source`, or `None` where there is no path.
fn bfs(g: Graph, source: Exp<u32>) -> Arr<Option<u32>> {
    let (depth, ..) = while_loop(
        (repeat(none(), g.len()), array([source]), 0),
        |(_, frontier, _)| !frontier.is_empty(),
        |(depth, frontier, level)| {
            let depth = frontier.map(|v| (v, some(level))).scatter(depth);
            let next = g.gather(frontier).concat().filter(|v| depth.at(v).is_none()).unique();
            (depth, next, level + 1)
        },
    );
    depth
}

#[test]
fn a_graph_has_edges_and_depths() {
    let g = [vec![2], vec![0], vec![0, 3], vec![]];
    check(&g, edges, vec![(0, 2), (1, 0), (2, 0), (2, 3)]);
    check(&g, |g| bfs(g, lit(0)), vec![Some(0), None, Some(1), Some(2)]);
}

fn logistic_gradient(w: Arr<f32>, x: Sparse, y: Arr<f32>) -> (Exp<f32>, Arr<f32>) {
    value_and_grad(|w| logistic_loss(w, x, y), w)
}

#[test]
fn the_logistic_gradient_matches_its_formula() {
    let (w, x, y) = ([1.0, -2.0], [vec![(0, 3.0), (1, 1.0)], vec![(1, 2.0)]], [1.0, -1.0]);
    let (first, second) = (-1.0 / (1.0 + 1f64.exp()), 1.0 / (1.0 + 4f64.exp()));
    let expected = [1.0 + 3.0 * first, -2.0 + first + 2.0 * second];
    check_close((&w, &x, &y), |(w, x, y)| logistic_gradient(w, x, y).1, &expected, 1e-5);
}

#[test]
fn train_in_minibatches() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: String| {
        std::fs::write(&file, text).unwrap();
        io::read_svmlight(&file)
    };
    let train = read((0..100).map(|i| format!("{} {}:1 4:1\n", [1, -1][i % 2], i % 4)).collect())?;
    let test = read("1 0:1\n-1 1:1 9:5\n1 2:2 3:1\n1 3:1\n".into())?;
    let columns = train.features.columns;

    let step = compile(|w, batch: Arr<(_, _)>, rate: Exp<f32>| {
        let (x, y) = batch.unzip();
        let (loss, gradient) = logistic_gradient(w, x, y);
        (loss, w - rate * gradient)
    })?;
    let (mut w, mut loss) = (PArray::from(vec![0.0; columns]), 0.0);
    for (t, batch) in train.features.rows.zip(&train.labels)?.batches(64).cycle().take(101).enumerate() {
        (loss, w) = step.run((w, &batch, 0.1 / (1.0 + t as f32).sqrt()))?;
    }
    // The least of 64 ln(1 + exp(-w)) + 2w² is 16.1, and at first it is 44.4.
    assert!((16.0..16.5).contains(&loss), "{loss}");

    let x = test.features.with_columns(columns).rows;
    let correct = eval((&w, &x, &test.labels), |(w, x, y)| (y * spmv(x, w)).count(|margin| margin.gt(0.0)))?;
    assert_eq!(correct, 3);
    Ok(())
}

fn linear(layer: LinearExp, x: Dense) -> Dense {
    x.matmul(layer.weight).map(|row| row + layer.bias)
}

fn mlp(layers: Arr<Linear>, x: Dense) -> Dense {
    layers.fold(x, |x, layer| linear(layer, x).each(Exp::tanh))
}

fn regression_step(layer: LinearExp, x: Dense, y: Dense) -> LinearExp {
    let gradient = grad(|layer| (linear(layer, x) - y).concat().map(Exp::square).mean(), layer);
    layer.zip_each(gradient, |p, g| p - 0.01 * g)
}

fn layer(weight: [f32; 4], bias: [f32; 2]) -> Linear {
    Linear { weight: PArray::regular(weight, 2).unwrap(), bias: PArray::from(bias) }
}

#[test]
fn a_perceptron_applies_its_layers_in_order() {
    let layers = [layer([1.0, 0.0, 0.5, -1.0], [0.0, 1.0]), layer([0.0, 1.0, 2.0, 0.0], [0.5, 0.0])];
    let hidden = [1.5f64.tanh(), (-1f64).tanh()];
    let expected = [(2.0 * hidden[1] + 0.5).tanh(), hidden[0].tanh()];
    check_close((&layers, &[vec![0.5, 2.0]]), |(layers, x)| mlp(layers, x), &expected, 1e-5);
}

#[test]
fn a_step_of_regression_follows_the_gradient() {
    let x = PArray::regular(vec![1.0, 2.0, 3.0, 4.0], 2).unwrap();
    // From zero, the gradient is -2/4 of xᵀx, and of the sums of the columns.
    let expected = [0.05, 0.07, 0.07, 0.1, 0.02, 0.03];
    check_close((layer([0.0; 4], [0.0; 2]), &x), |(layer, x)| regression_step(layer, x, x), &expected, 1e-6);
}

fn gcn_layer(g: Graph, x: Dense, layer: LinearExp) -> Dense {
    let h = x.matmul(layer.weight);
    let scale = g.map(|vs| 1.0 / (vs.len() + 1).cast::<f32>().sqrt());
    g.indices().map(|u| {
        let messages = g.at(u).push(u).map(|v| scale.at(u) * scale.at(v) * h.at(v));
        (messages.sum_rows(h.width()) + layer.bias).map(Exp::relu)
    })
}

#[test]
fn a_graph_convolution_matches_its_formula() {
    let (g, x) = ([vec![1, 1, 1], vec![]], [vec![4.0, 8.0], vec![2.0, 0.0]]);
    let layer = layer([1.0, 0.0, 0.0, -1.0], [0.5, 1.0]);
    check((&g, &x, layer), |(g, x, layer)| gcn_layer(g, x, layer), vec![vec![4.5, 0.0], vec![2.5, 1.0]]);
}

/// A projection, and the attention vectors of the receiver and the sender.
type Head = (Vec<Vec<f32>>, Vec<f32>, Vec<f32>);
/// The heads of the hidden layer and of the output layer.
type Gat = (Vec<Head>, Vec<Head>);

fn gat_layer(g: Graph, x: Dense, heads: Arr<Head>, rate: f32, seed: Exp<u64>) -> Dense {
    let x = x.enumerate().map(|(u, row)| dropout(row, rate, hash((seed, u))));
    let by_head = heads.enumerate().map(|(k, (w, to, from))| {
        let h = x.matmul(w);
        let (receiver, sender) = (h.map(|h| h.dot(to)), h.map(|h| h.dot(from)));
        g.indices().map(|u| {
            let vs = g.at(u).push(u);
            let scores = (receiver.at(u) + sender.gather(vs)).map(|e| e.max(0.2 * e));
            let alpha = dropout(scores.softmax(), rate, hash((seed, u, k)));
            vs.zip(alpha).map(|(v, a)| a * h.at(v)).sum_rows(h.width())
        })
    });
    by_head.transpose().map(Arr::concat)
}

fn gat(g: Graph, x: Dense, (hidden, output): Of<Gat>, rate: f32, seed: Exp<u64>) -> Dense {
    let h = gat_layer(g, x, hidden, rate, hash((seed, 0))).each(|z| cond(z.gt(0.0), || z, || z.exp_m1()));
    gat_layer(g, h, output, rate, hash((seed, 1)))
}

type Training = Of<(Gat, Gat, Gat)>;

fn gat_step(state: Training, g: Graph, x: Dense, labelled: Arr<(u32, u32)>, t: Exp<u64>) -> (Exp<f32>, Training) {
    let loss = |p: Of<Gat>| {
        let logits = gat(g, x, p, 0.6, t);
        let error = labelled.map(|(u, class)| -logits.at(u).log_softmax().at(class)).mean();
        error + 2.5e-4 * p.flatten().map(Exp::square).sum()
    };
    let (value, gradient) = value_and_grad(loss, state.0);
    (value, adam(state, gradient, t.cast(), 0.005))
}

#[test]
fn graph_attention_matches_its_formula() {
    let (g, x) = ([vec![1], vec![]], [vec![1.0], vec![-2.0]]);
    let heads = [(vec![vec![1.0]], vec![0.5], vec![1.0]), (vec![vec![3.0]], vec![0.0], vec![0.0])];
    // The first head scores the first node's edges -0.3 and 1.5, and the second head scores all alike.
    let own = 1.0 / (1.0 + (-1.8f64).exp());
    let expected = [own - 2.0 * (1.0 - own), -1.5, -2.0, -6.0];
    check_close((&g, &x, &heads), |(g, x, heads)| gat_layer(g, x, heads, 0.0, lit(0)), &expected, 1e-5);
}

#[test]
fn train_gat() -> Result<()> {
    let g = PArray::from(vec![vec![2], vec![3], vec![0], vec![1]]);
    let x = PArray::regular(Vec::from_iter((0..32).map(|i| f32::from(i / 8 % 2 == i % 2))), 8)?;
    let labelled = [(0, 3), (1, 4)];
    let first = eval(&x, |x| {
        let heads = |seed: u64, count: usize, inputs: Exp<usize>, outputs: usize| {
            let noise = |key| range(outputs).map(|j| 0.2 * random::<f32>(seed, (key, j)) - 0.1);
            range(count).map(|k| {
                let rows = range(inputs + 2).map(|i| noise((k, i)));
                (rows.skip(2), rows.at(0), rows.at(1))
            })
        };
        let p = (heads(1, 8, x.width(), 8), heads(2, 1, lit(64), 7));
        (p, p.each(|_| 0.0), p.each(|_| 0.0))
    })?;
    let step = compile(gat_step)?;
    let classify = compile(|g, x, p| gat(g, x, p, 0.0, lit(0)).map(|logits| logits.argmax().unwrap()))?;
    for (name, backend) in plain_backends() {
        let mut state = first.clone();
        for t in 1..=20 {
            (_, state) = step.run_on(&*backend, (state, &g, &x, &labelled, t))?;
        }
        assert_eq!(classify.run((&g, &x, state.0))?.to_vec(), [3, 4, 3, 4], "on {name}");
    }
    Ok(())
}
