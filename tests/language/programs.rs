//! Whole programs, as users write them, against answers worked out another way.

use crate::check::{check, check_close, each, skewed_rows};
use flatwork::{Cpu, Result, compile, prelude::*};

pub type Sparse = Arr<Vec<(u32, f32)>>;
pub type Dense = Arr<Vec<f32>>;

pub fn spmv(m: Sparse, x: Arr<f32>) -> Arr<f32> {
    m.map(|row| row.map(|(j, a)| a * x.at(j)).sum())
}

#[test]
fn spmv_matches_a_loop() {
    let m = each(&skewed_rows(300, 50), |j| (j, (j % 7) as f32));
    let x: Vec<f32> = (0..50u8).map(f32::from).collect();
    let expected = m.iter().map(|row| row.iter().fold(0.0, |sum, &(j, a)| sum + a * x[j as usize])).collect();
    check((&m, &x), |(m, x)| spmv(m, x), expected);
}

fn multiply_in_place(offsets: &[usize], columns: &[u32], values: &[f32], x: &[f32], y: &mut PArray<f32>) -> Result<()> {
    let m = PView::from_offsets(offsets, PView::from(columns).zip(values)?)?;
    compile(spmv)?.run_into((&m, x), y)
}

#[test]
fn spmv_runs_from_the_users_buffers_into_an_old_result() {
    let mut y = PArray::from([9.0; 5]);
    let mut multiply = |x| multiply_in_place(&[0, 2, 2, 3], &[0, 2, 1], &[1.0, 2.0, 3.0], x, &mut y);
    assert_eq!(multiply(&[1.0]).unwrap_err().row(), [0, 1]);
    multiply(&[1.0, 10.0, 100.0]).unwrap();
    assert_eq!(y.as_slice(), [201.0, 0.0, 30.0]);
}

#[test]
fn sums_that_are_cut_into_many_tasks_have_the_same_bits_on_any_threads() {
    let mut rows = skewed_rows(20_000, 1000);
    rows[7000] = (0..400_000).collect();
    let rows = PArray::from(each(&rows, |x| (x as f32).sin()));
    let program = compile(|rows: Dense| {
        let bins = rows.concat().enumerate().map(|(i, x)| (i % 77, x)).scatter_add(77);
        let totals = rows.map(|row| (row.sum(), row.reduce(0.0, |a, b| a + b)));
        (bins, totals, row_softmax(rows), rows.map(Arr::prefix_sum), rows.concat().sum())
    });
    let program = program.unwrap();
    let [alone, shared @ ..] = [1, 2, 7, 64].map(|n| program.run_on(&Cpu::with_threads(n), &rows).unwrap());
    assert!(shared.iter().all(|result| *result == alone));
}

fn row_softmax(rows: Dense) -> Dense {
    rows.map(|row| {
        let e = (row - row.max()).map(Exp::exp);
        e / e.sum()
    })
}

#[test]
fn softmax_matches_its_definition() {
    let rows = each(&skewed_rows(300, 40), |x| x as f32 / 4.0);
    let exps = each(&rows, |x| f64::from(x).exp());
    let expected: Vec<f64> = exps.iter().flat_map(|row| row.iter().map(|e| e / row.iter().sum::<f64>())).collect();
    check_close(&rows, row_softmax, &expected, 1e-5);
    check_close(&rows, |rows| rows.map(Arr::softmax), &expected, 1e-5);
}

fn mean_and_variance<F: Float>(xs: Arr<F>) -> (Exp<F>, Exp<F>) {
    let mean = xs.mean();
    (mean, xs.map(|x| (x - mean).square()).mean())
}

#[test]
fn the_moments_of_a_range_match_their_formulas() {
    check_close(1001, |n| mean_and_variance(range(n).map(|i| i.cast::<f64>())), &[500.0, 83_500.0], 1e-12);
}

/// `y[i] = a[i] * y[i - 1] + b[i]`: an associative operator that does not commute.
fn linear_recurrence(steps: Arr<(f32, f32)>) -> Exp<f32> {
    steps.reduce((1.0, 0.0), |(a, b), (c, d)| (a * c, b * c + d)).1
}

#[test]
fn a_recurrence_runs_in_order() {
    check(&[(0.0, 1.0), (2.0, 3.0), (-1.0, 7.0), (0.5, 10.0)], linear_recurrence, 11.0);
}

/// Labels are 1 or -1.
pub fn logistic_loss(w: Arr<f32>, x: Sparse, y: Arr<f32>) -> Exp<f32> {
    (y * spmv(x, w)).map(|margin| (1.0 + (-margin).exp()).ln()).sum() + 0.5 * w.dot(w)
}

#[test]
fn the_logistic_loss_matches_its_formula() {
    let (w, x, y) = ([1.0, -2.0], [vec![(0, 3.0), (1, 1.0)], vec![(1, 2.0)]], [1.0, -1.0]);
    let expected = (-1f64).exp().ln_1p() + (-4f64).exp().ln_1p() + 2.5;
    check_close((&w, &x, &y), |(w, x, y)| logistic_loss(w, x, y), &[expected], 1e-6);
}

/// The solution, and the number of rounds it took.
pub fn conjugate_gradient(
    a: impl Fn(Arr<f32>) -> Arr<f32>,
    b: Arr<f32>,
    tolerance: Exp<f32>,
) -> (Arr<f32>, Exp<usize>) {
    let (x, .., rounds) = while_loop(
        (repeat(0.0, b.len()), b, b, 0),
        |(_, r, _, k)| r.norm().gt(tolerance * b.norm()) & k.lt(10 * b.len()),
        |(x, r, p, k)| {
            let ap = a(p);
            let alpha = r.dot(r) / p.dot(ap);
            let next = r - alpha * ap;
            (x + alpha * p, next, next + next.dot(next) / r.dot(r) * p, k + 1)
        },
    );
    (x, rounds)
}

#[test]
pub fn conjugate_gradient_solves_three_equations_in_three_rounds() {
    let a = [vec![(0, 4.0), (1, 1.0)], vec![(0, 1.0), (1, 3.0), (2, 1.0)], vec![(1, 1.0), (2, 2.0)]];
    let solve = |(a, b)| conjugate_gradient(|p| spmv(a, p), b, lit(1e-5));
    check_close((&a, &[6.0, 10.0, 8.0]), |system| solve(system).0, &[1.0, 2.0, 3.0], 1e-4);
    check((&a, &[6.0, 10.0, 8.0]), |system| solve(system).1, 3);
}

/// One step of Adam, for parameters of any structure. `t` counts from 1.
pub fn adam<P: Tensor<f32>>((p, m, v): (P, P, P), g: P, t: Exp<f32>, rate: f32) -> (P, P, P) {
    let m = m.zip_each(g, |m, g| 0.9 * m + 0.1 * g);
    let v = v.zip_each(g, |v, g| 0.999 * v + 0.001 * g * g);
    let unbias = |x, beta: f32| x / (1.0 - lit(beta).powf(t));
    let step = m.zip_each(v, |m, v| unbias(m, 0.9) / (unbias(v, 0.999).sqrt() + 1e-8));
    (p.zip_each(step, |p, step| p - rate * step), m, v)
}

#[test]
fn the_first_step_of_adam_moves_each_parameter_by_the_rate() {
    let (p, g, zero) = ((vec![1.0, 2.0], 3.0), (vec![0.5, -40.0], 2.0), (vec![0.0; 2], 0.0));
    check_close((p, g, zero), |(p, g, zero)| adam((p, zero, zero), g, lit(1.0), 0.1).0, &[0.9, 2.1, 2.9], 1e-5);
}

fn collatz_lengths(starts: Arr<u64>) -> Arr<u32> {
    let next = |n: Exp<u64>| cond((n % 2).eq(0), || n / 2, || 3 * n + 1);
    starts.map(|n| while_loop((n, 0), |(n, _)| n.gt(1), |(n, steps)| (next(n), steps + 1)).1)
}

#[test]
fn collatz_lengths_are_the_known_ones() {
    check(&[1, 6, 27, 7], collatz_lengths, vec![0, 8, 111, 16]);
}

/// A value, and unless the node is a leaf its (feature, left, right). An inner node's value is its threshold.
type TreeNode = (f32, Option<(u32, u32, u32)>);

fn forest_predict(forest: Arr<Vec<TreeNode>>, samples: Dense) -> Arr<f32> {
    let predict = |tree: Arr<TreeNode>, x: Arr<f32>| {
        let descend = |(threshold, split): Of<TreeNode>| {
            let (feature, left, right) = split.unwrap();
            tree.at(select(x.at(feature).lt(threshold), left, right))
        };
        while_loop(tree.at(0), |(_, split)| split.is_some(), descend).0
    };
    samples.map(|x| forest.map(|tree| predict(tree, x)).mean())
}

#[test]
fn a_forest_averages_its_leaves() {
    let stump = vec![(0.5, Some((0, 1, 2))), (10.0, None), (20.0, None)];
    let tree = vec![(0.5, Some((1, 1, 2))), (2.0, None), (3.0, Some((0, 3, 4))), (4.0, None), (6.0, None)];
    let samples = [vec![0.0, 0.0], vec![1.0, 1.0], vec![5.0, 1.0]];
    check((&[stump, tree], &samples), |(forest, samples)| forest_predict(forest, samples), vec![6.0, 12.0, 13.0]);
}

/// The supertrait cannot be `Staged`: the bound in `mvm` would then overflow the trait solver.
pub trait Vector: Copy {
    fn entries(self) -> Arr<(u32, f32)>;
    fn entry(self, j: Exp<u32>) -> Exp<f32>;
}

impl Vector for Arr<f32> {
    fn entries(self) -> Arr<(u32, f32)> {
        self.indices().zip(self)
    }
    fn entry(self, j: Exp<u32>) -> Exp<f32> {
        self.at(j)
    }
}

impl Vector for Arr<(u32, f32)> {
    fn entries(self) -> Self {
        self
    }
    fn entry(self, j: Exp<u32>) -> Exp<f32> {
        let (indices, values) = self.unzip();
        indices.binary_search(j).map_or(0.0, |k| values.at(k))
    }
}

pub fn mvm<Row: Element<Staged: Vector>>(m: Arr<Row>, x: impl Vector) -> Arr<f32> {
    m.map(|row| row.entries().map(|(j, a)| a * x.entry(j)).sum())
}

#[test]
fn one_product_serves_every_matrix_and_vector() {
    let sparse = [vec![(0, 1.0), (2, 2.0)], vec![], vec![(1, 3.0), (2, 4.0)]];
    let dense = [vec![1.0, 0.0, 2.0], vec![0.0; 3], vec![0.0, 3.0, 4.0]];
    let products =
        |(s, d, x, y): (Sparse, Dense, Arr<f32>, Arr<(u32, f32)>)| array([mvm(s, x), mvm(s, y), mvm(d, x), mvm(d, y)]);
    check((&sparse, &dense, &[5.0, 0.0, 10.0], &[(0, 5.0), (2, 10.0)]), products, vec![vec![25.0, 0.0, 40.0]; 4]);
}
