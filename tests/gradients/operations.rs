//! Each operation's first and second derivatives, against finite differences.

use crate::differences::{check_gradient, check_twice, matrix, numbers, rows};
use flatwork::prelude::*;

type Number = Exp<f64>;
type Row = Arr<f64>;

/// `f` of one row, and of each of several ragged ones.
#[track_caller]
fn check_rows<Y: Tensor<f64>>(f: impl Fn(Row) -> Y) {
    check_twice(&numbers(1, 7), (), |xs, ()| f(xs));
    check_twice(&rows(2, &[3, 0, 1, 11, 0, 2]), (), |rows, ()| rows.map(&f));
}

#[test]
fn arithmetic() {
    let unary: [fn(Number) -> Number; _] = [
        |x| -x.abs(),
        |x| x.abs().sqrt(),
        |x| x.exp() + x.exp_m1(),
        |x| x.abs().ln() * x.square().ln_1p(),
        |x| x.tanh() + x.erf(),
        |x| x.sin() * x.cos(),
        |x| x * (x.floor() + x.ceil() + x.round()),
        |x| x.relu() + x.sigmoid() + x.softplus(),
        |x| x.clamp(-1.0, 1.0) * x.signum(),
    ];
    for f in unary {
        check_twice(&numbers(1, 9), (), |xs, ()| xs.map(f));
    }
    let pairs: Vec<_> = numbers(1, 9).into_iter().zip(numbers(2, 9)).collect();
    check_twice(&pairs, (), |xs, ()| xs.map(|(a, b)| (a / b, (3.0 * a) % b, a.abs().powf(b), a.min(b), a.max(b) - a)));
}

#[test]
fn built_in_reductions() {
    check_rows(|xs| (xs.sum(), xs.product(), xs.max_or(0.0), xs.min_or(0.0), xs.mean_or(0.0)));
    check_rows(|xs| (xs.push(1.0).norm(), xs.push(0.0).logsumexp(), xs.softmax(), xs.log_softmax()));
    check_rows(|xs| xs.max_by_key(Exp::sin).unwrap_or(0.0));
}

#[test]
fn work_that_does_not_depend_on_the_element() {
    check_rows(|xs| xs.map(|x| (x - xs.mean()) / xs.map(Exp::square).sum()));
    check_rows(|xs| xs.map(|x| cond(x.gt(0.0), || x * xs.at(0).exp(), || xs.map(|y| y * xs.max()).sum())));
    check_rows(|xs| xs.map(|x| xs.map(|y| (x - y).square() * xs.sum()).sum()));
}

#[test]
fn views() {
    check_rows(|xs| (xs.reverse(), xs.take(2), xs.skip(1), xs.append(xs.map(Exp::sin)), xs.push(xs.sum())));
    check_rows(|xs| (xs.chunks(2), repeat(xs, 2), array([xs, xs.skip(2)]), xs.get(1).unwrap_or(1.0)));
    check_rows(|xs| (xs.repeat_each(3), xs.repeat_each(xs.len()).skip(1), xs.repeat_each(2).reshape(xs.len(), 2)));
    check_rows(|xs| xs.append(xs.map(Exp::sin)).reshape(2, xs.len()).map(|row| (row.sum(), row.reverse())).skip(1));
    check_rows(|xs| xs.append(xs.map(Exp::sin)).reshape(xs.len(), 2).softmax_rows(2));
    check_rows(|xs| xs.enumerate().map(|(i, x)| xs.take(i + 1).map(|y| x * y).sum() + xs.skip(i).at(0)));
    check_rows(|xs| select(xs.sum().gt(0.0), xs, xs.reverse()).zip(xs).map(|(a, b)| a * b.exp()));
}

#[test]
fn gathers() {
    let (indices, square) = ([vec![1u32, 1, 0], vec![], vec![3, 1]], matrix(3, 4, 4));
    check_twice(&numbers(1, 5), &indices, |xs, indices| indices.map(|row| xs.gather(row).product()));
    check_twice(&rows(1, &[2, 3, 4, 0]), &indices, |table, indices| indices.map(|row| table.gather(row)));
    check_twice(&square, &indices, |m, indices| indices.map(|row| row.map(|i| m.at(i).at(3 - i))));
    check_twice(&square, (), |m, ()| m.indices().map(|i| m.at(i).at(i) * m.at(0).at(i) * m.at(i).at(2)));
    check_twice(&square, &indices, |m, indices| {
        range(3).map(|f| indices.map(|row| row.map(|i| m.at(i).at(f).square()).sum()))
    });
}

#[test]
fn rows_of_equal_length() {
    for a in [matrix(1, 3, 4), rows(1, &[4; 3]).into()] {
        check_twice((&a, &matrix(2, 4, 2)), (), |(a, b), ()| a.matmul(b));
        check_twice(&a, (), |a, ()| (a.transpose(), a.sum_rows(4), a.mean_rows(a.width()), a.matmul(a.transpose())));
        check_twice(&a, (), |a, ()| a.reduce_rows(4, f64::NEG_INFINITY, |x, y| x.max(y)));
    }
}

#[test]
fn concatenation_and_filters() {
    check_rows(|xs| (xs.filter(|x| x.gt(0.0)).map(Exp::sqrt), xs.partition(|x| x.lt(-1.0))));
    check_rows(|xs| xs.flat_map(|x| repeat(x.exp(), x.abs().round().cast::<u32>() + 1)));
    check_twice(&rows(1, &[2, 0, 3]), (), |rows, ()| rows.concat().prefix_sum().unconcat(rows));
    check_twice(&rows(1, &[2, 0, 3, 1]), (), |rows, ()| rows.filter(|row| row.len().gt(1)));
}

#[test]
fn sorts() {
    check_rows(|xs| (xs.sort(), xs.sort_by_key(Exp::cos), xs.top_k(2).map(|(_, x)| x), xs.unique()));
}

#[test]
fn scatters() {
    let keyed = |xs: Row| xs.enumerate().map(|(i, x)| (i * i % 4, x));
    check_rows(|xs| (keyed(xs).scatter_add(5), keyed(xs).group(4), keyed(xs).sum_by_key().unzip().1));
    check_rows(|xs| keyed(xs).scatter(repeat(xs.sum(), 4)));
    check_rows(|xs| keyed(xs).map(|(i, x)| (i, array([x, x * x]))).scatter(repeat(xs, 3)));
    check_rows(|xs| keyed(xs).scatter_reduce(3, 1.0, |a, b| a * b));
    check_rows(|xs| keyed(xs).scatter_reduce(3, -1e3, |a, b| a.max(b)));
    check_rows(|xs| keyed(xs).scatter_reduce(3, 1e3, |a, b| a.min(b)));
    check_rows(|xs| keyed(xs).scatter_with(repeat(xs.sum(), 3), |a, b| a * b));
}

#[test]
fn operators() {
    let compose = |(a, b): Of<(f64, f64)>, (c, d): Of<(f64, f64)>| (a * c, b * c + d);
    let steps = |xs: Row| xs.map(|x| (x, x.sin()));
    check_rows(|xs| steps(xs).reduce((1.0, 0.0), compose));
    check_rows(|xs| steps(xs).scan((1.0, 0.0), compose));
    check_rows(|xs| xs.scan_inclusive(|a, b| a.max(b)));
    check_rows(|xs| xs.prefix_sum());
}

#[test]
fn operators_that_capture_or_combine_arrays() {
    check_rows(|xs| {
        let k = 0.1 * xs.sum();
        (xs.reduce(0.0, |a, b| a + b + k * a * b), xs.scan_inclusive(|a, b| a + b + k * a * b))
    });
    let vectors = rows(1, &[2; 5]);
    check_twice(&vectors, (), |rows, ()| rows.reduce(repeat(1.0, 2), |a, b| a * b));
    check_twice(&vectors, (), |rows, ()| rows.scan_inclusive(|a, b| a * b));
}

#[test]
fn branches() {
    check_rows(|xs| xs.map(|x| cond(x.gt(0.0), || x.sqrt(), || x.exp_m1())));
    check_rows(|xs| cond(xs.len().gt(2), || xs.softmax() * xs.at(2), || xs.push(xs.product())));
}

#[test]
fn loops() {
    check_rows(|xs| xs.fold(0.5, |state, x| (state * x).sin() + xs.at(0)));
    check_rows(|xs| xs.map(|x| while_loop(x, |y| y.abs().lt(5.0), |y| y * (1.2 + x.square()))));
    check_rows(|xs| while_loop(xs, |xs| xs.len().gt(1), |xs| xs.chunks(2).map(|pair| pair.sum().tanh())));
    check_gradient(&numbers(1, 70), (), |xs, ()| xs.fold(0.5, |state, x| state + 0.1 * (state + x).sin() * x));
    check_gradient(2.0, (), |a, ()| until_converged(a, 1e-14, 100, |x| (x + a / x) / 2.0));
}

#[test]
fn loops_in_loops_and_weights_that_every_round_uses() {
    let (weights, inputs) = (matrix(1, 3, 3), matrix(2, 10, 3));
    check_twice((&weights, &inputs), (), |(w, xs), ()| {
        xs.fold(repeat(0.0, 3), |state, x| (w.map(|row| 0.5 * row.dot(state)) + x).map(Exp::tanh))
    });
    check_gradient(&inputs, (), |xs, ()| xs.fold(0.0, |total, row| row.fold(total, |total, x| (total + x).sin())));
}

#[test]
fn a_gradient_for_each_example() {
    check_twice(&numbers(1, 3), &matrix(2, 4, 3), |w, examples| examples.map(|x| grad(|w| w.dot(x).tanh(), w)));
}
