//! What gradients mean at the edges.

use crate::check::{check, check_error};
use flatwork::prelude::*;
use flatwork::{ErrorKind, compile};

const NOTHING: f64 = f64::NEG_INFINITY;

#[test]
fn repeated_reads_add_up() {
    let gathered = |(x, indices, weights): (Arr<f32>, Arr<u32>, _)| grad(|x| x.gather(indices).dot(weights), x);
    check((&[0.5, 0.25], &[1, 1, 0, 1], &[1.0, 2.0, 4.0, 8.0]), gathered, vec![4.0, 11.0]);
}

#[test]
fn a_product_with_a_zero_has_a_gradient() {
    check(&[3.0, 0.0, 5.0], |xs| grad(Arr::product, xs), vec![0.0, 15.0, 0.0]);
}

#[test]
fn a_branch_not_taken_gives_no_nan() {
    let root = |x: Exp<f32>| cond(x.gt(0.0), || x.sqrt(), || 0.0);
    check(&[0.0, 4.0, -1.0], |xs| grad(|xs| xs.map(root).sum(), xs), vec![0.0, 0.25, 0.0]);
    check(&[0.0, 4.0], |xs| xs.map(|x| grad(root, x)), vec![0.0, 0.25]);
}

#[test]
fn ties_go_to_the_first() {
    check(&[1.0, 7.0, 7.0], |xs| grad(Arr::max, xs), vec![0.0, 1.0, 0.0]);
    check(&[1.0, 7.0, 7.0], |xs| grad(|xs| xs.reduce(NOTHING, |a, b| a.max(b)), xs), vec![0.0, 1.0, 0.0]);
    check((2.0, 2.0), |at| grad(|(a, b)| a.min(b), at), (1.0, 0.0));
    check(0.0, |x| (grad(Exp::relu, x), grad(Exp::abs, x)), (0.0, 0.0));
}

#[test]
fn a_row_of_minus_infinity_has_zero_gradient() {
    check(&[NOTHING; 2], |xs| grad(|xs| xs.softmax().dot(array([1.0, 2.0])), xs), vec![0.0, 0.0]);
    check(&[NOTHING; 2], |xs| value_and_grad(Arr::logsumexp, xs), (NOTHING, vec![0.0, 0.0]));
}

#[test]
fn the_norm_of_zeros_has_zero_gradient() {
    check(&[0.0f32; 2], |xs| value_and_grad(Arr::norm, xs), (0.0, vec![0.0; 2]));
    let distances = |points: Arr<Vec<f64>>| points.map(|p| points.map(|q| (p - q).norm()).sum()).sum();
    check(&[vec![1.0, 5.0], vec![3.0, 5.0]], |points| grad(distances, points), vec![vec![-2.0, 0.0], vec![2.0, 0.0]]);
}

#[test]
fn powers_of_zero_have_gradients() {
    check(&[(0.0, 2.0), (0.0, 0.0)], |xs| xs.map(|at| grad(|(a, b)| a.powf(b), at)), vec![(0.0, 0.0); 2]);
}

#[test]
fn integers_and_tags_are_copied() {
    let sum = |m: Arr<Vec<(u32, f32)>>| m.concat().map(|(j, a)| a * j.cast()).sum();
    check(&[vec![(3, 0.5)], vec![], vec![(7, 1.0)]], |m| grad(sum, m), vec![vec![(3, 3.0)], vec![], vec![(7, 7.0)]]);
    let squares = |xs: Arr<Option<f64>>| xs.map(|x| x.map_or(0.0, Exp::square)).sum();
    check(&[Some(3.0), None], |xs| grad(squares, xs), vec![Some(6.0), None]);
    check((2.0f32, 3.0f64), |at| grad(|(a, b)| a.cast::<f64>() * b, at), (3.0, 2.0));
}

#[derive(Clone, Debug, Element)]
struct Line {
    slopes: Vec<f32>,
    offset: f32,
}

#[test]
fn a_struct_has_a_gradient_of_its_type() {
    let at =
        |x: Arr<f32>| grad(|line: LineExp| line.slopes.dot(x) + line.offset, LineExp { slopes: -x, offset: lit(9.0) });
    check(&[2.0, 3.0], |x| (at(x).slopes, at(x).offset), (vec![2.0, 3.0], 1.0));
}

#[derive(Clone, Debug, Element)]
enum Term {
    Logarithm(f64),
    Quotient(Vec<f64>, f64),
}

#[test]
fn the_blank_fields_of_other_variants_give_no_nan() {
    let value = |term: Exp<Term>| {
        term.case(|term| match term {
            TermCase::Logarithm(x) => x.ln(),
            TermCase::Quotient(xs, by) => xs.at(1) / by,
        })
    };
    let terms = [Term::Logarithm(2.0), Term::Quotient(vec![1.0, 3.0], 4.0)];
    let expected = vec![Term::Logarithm(0.5), Term::Quotient(vec![0.0, 0.25], -0.1875)];
    check(&terms, |terms| grad(|terms| terms.map(value).sum(), terms), expected);
}

#[test]
fn only_the_argument_is_differentiated() {
    check(3.0, |x| grad(|y| x * y, x), 3.0);
    check(&[1.0, 2.0], |xs| grad(|_| xs.sum(), xs), vec![0.0, 0.0]);
    // The inner gradient is `x`, whichever point it is taken at.
    check(1.0, |x| grad(|x| x * grad(|y| x * y, x), x), 2.0);
    check(2.0, |x| grad(|x| grad(|x| x * x * stop_gradient(x), x), x), 4.0);
}

#[test]
fn a_hessian_times_a_vector() {
    let f = |xs: Arr<f64>| xs.product() + xs.at(0).square();
    check((&[2.0, 3.0, 5.0], &[1.0, 0.0, 10.0]), |(xs, v)| grad(|xs| grad(f, xs).dot(v), xs), vec![32.0, 25.0, 3.0]);
}

#[test]
fn a_jacobian_is_a_map_of_one_vjp() {
    let jacobian = |xs: Arr<f32>| {
        let (ys, back) = vjp(|xs| xs.prefix_sum() * xs, xs);
        ys.indices().map(|i| back(ys.indices().map(|j| select(i.eq(j), 1.0, 0.0))))
    };
    check(&[2.0, 3.0, 5.0], jacobian, vec![vec![0.0; 3], vec![3.0, 2.0, 0.0], vec![5.0; 3]]);
}

#[test]
fn a_gradient_fails_where_its_function_does() {
    let (short, long) = (&[1.0], &[1.0, 2.0]);
    let differ = "the lengths differ: 2 and 1";
    check_error((long, short), |(x, y)| grad(|x| x.dot(y), x), ErrorKind::Shape, differ);
    check_error(long, |x| grad(|x| x.at(2), x), ErrorKind::OutOfBounds, "index 2 is out of bounds for length 2");
    check_error((long, short), |(x, dy)| vjp(|x| 2.0 * x, x).1(dy), ErrorKind::Shape, differ);
    let misshapen = |x: Arr<f64>| custom_gradient(x, Arr::sum, |_, dy| array([dy]));
    check_error(long, |x| grad(misshapen, x), ErrorKind::Shape, differ);
}

fn power(x: Exp<f64>, n: Exp<u32>) -> Exp<f64> {
    fix(n, |power, n| cond(n.eq(0), || 1.0, || x * power(n - 1)))
}

#[test]
fn recursion_is_refused_unless_it_has_a_rule_or_is_constant() {
    let error = compile(|x: Exp<f64>| grad(|x| power(x, lit(3)), x)).unwrap_err();
    assert!(error.message().starts_with("a gradient cannot pass through `fix`"), "{error}");
    assert_eq!(error.location().map(|site| site.file()), Some(file!()));
    check(2.0, |x| grad(|y| y * power(x, lit(3)), x), 8.0);
    let cube = |x| custom_gradient(x, |x| power(x, lit(3)), |y, dy| 3.0 * y / x * dy);
    check(2.0, |x| (grad(cube, x), grad(|x| grad(cube, x), x)), (12.0, 12.0));
}

#[test]
fn what_a_custom_function_captures_keeps_its_gradient() {
    check((2.0, 5.0), |at| grad(|(x, k)| custom_gradient(x, |x| k * x, |_, dy| -dy), at), (-1.0, 2.0));
    // The gradient of `k` is `x²`, which has an ordinary gradient in its turn.
    let of_captured = |x: Exp<f64>| grad(|k| custom_gradient(x, |x| k * x * x, |_, dy| -dy), lit(5.0));
    check(&[2.0, 3.0], |xs| value_and_grad(|xs| xs.map(of_captured).sum(), xs), (13.0, vec![4.0, 6.0]));
}

#[test]
fn an_update_of_some_rows_is_that_of_the_whole_table() {
    let step = |((table, bias), picks): ((Arr<Vec<f64>>, _), Arr<u32>)| {
        let loss =
            |(table, bias): (Arr<Vec<f64>>, Exp<f64>)| table.gather(picks).concat().sum() + bias * table.at(3).at(0);
        let gradient = grad(loss, (table, bias));
        let scaled = (table, bias).zip_each(gradient, |p, g| p - 0.5 * g);
        (scaled, table + -gradient.0 / 4.0, table - (gradient.0 + 1.0), 2.0 * gradient.0)
    };
    let table = [vec![1.0], vec![2.0, 3.0], vec![], vec![4.0, 5.0]];
    let expected = (
        (vec![vec![1.0], vec![1.0, 2.0], vec![], vec![-0.5, 4.5]], 6.0),
        vec![vec![1.0], vec![1.5, 2.5], vec![], vec![1.75, 4.75]],
        vec![vec![0.0], vec![-1.0, 0.0], vec![], vec![-6.0, 3.0]],
        vec![vec![0.0], vec![4.0, 4.0], vec![], vec![18.0, 2.0]],
    );
    check(((&table, 8.0), &[1, 3, 2, 1]), step, expected);
}

#[test]
fn an_update_leaves_the_old_table_for_its_other_uses() {
    let step = |(table, picks): (Arr<Vec<f64>>, Arr<u32>)| {
        let gradient = grad(|table| table.gather(picks).concat().sum(), table);
        (table - gradient, table - gradient - gradient, table)
    };
    let table = PArray::regular([1.0, 5.0], 1).unwrap();
    let expected = [3.0, 1.0, 5.0].map(|last| vec![vec![1.0], vec![last]]);
    check((table, &[1, 1]), step, expected.into());
}

#[test]
fn a_gradient_may_be_taken_in_a_loop_a_recursion_or_an_operator() {
    let descend = |xs: Arr<f64>| xs - 0.25 * grad(|xs| xs.dot(xs), xs);
    check(&[8.0, 16.0], |xs| range(3).fold(xs, |xs, _| descend(xs)), vec![1.0, 2.0]);
    check(&[8.0], |xs| fix(xs, |again, xs| cond(xs.sum().le(1.0), || xs, || again(descend(xs)))), vec![1.0]);
    check(&[2.0, 3.0, 4.0], |xs| xs.reduce(1.0, |a, b| grad(|x| x * a * b, a)), 24.0);
    check(&[2.0, 9.0], |xs| xs.map(|x| while_loop(x, |x| x.gt(1.0), |x| x - grad(|x| 0.5 * x, x))), vec![1.0, 1.0]);
    // Through the steps of the descent, to where it starts.
    check(&[8.0, 16.0], |xs| grad(|xs| range(3).fold(xs, |xs, _| descend(xs)).sum(), xs), vec![0.125; 2]);
}

#[test]
fn a_row_that_is_out_of_bounds_is_an_error_unless_it_is_never_read() {
    let (table, message) = (&[vec![1.0, 2.0]], "index 4000000000 is out of bounds for length 1");
    let loss = |table: Arr<Vec<f64>>, bag: Arr<u32>, heads: Exp<u32>| {
        range(heads).map(|k| bag.map(|v| table.at(v).sum() * k.cast()).sum()).sum()
    };
    let gradient = |(table, bag, heads)| grad(|table| loss(table, bag, heads), table);
    check_error((table, &[0, 4_000_000_000], 2), gradient, ErrorKind::OutOfBounds, message);
    check_error((table, &[0, 4_000_000_000], 2), |args| args.0 - gradient(args), ErrorKind::OutOfBounds, message);
    check((table, &[0, 4_000_000_000], 0), gradient, vec![vec![0.0; 2]]);
    check((table, &[0, 4_000_000_000], 0), |args| args.0 - gradient(args), table.to_vec());
}

#[test]
fn nothing_has_an_empty_gradient() {
    let none: &[f64] = &[];
    let f = |xs: Arr<f64>| xs.product() + xs.scan_inclusive(|a, b| a * b).sum() + xs.fold(1.0, |a, b| a * b);
    check(none, |xs| value_and_grad(f, xs), (2.0, vec![]));
    check_error(none, |xs| grad(|xs| xs.at(0), xs), ErrorKind::OutOfBounds, "index 0 is out of bounds for length 0");
}

#[test]
fn a_vjp_that_has_left_its_closure_is_an_error() {
    let escaped = compile(|xs: Arr<f64>| {
        let kept = std::cell::RefCell::new(None);
        xs.map(|x| {
            let (y, back) = vjp(Exp::square, x);
            kept.replace(Some(back));
            y
        });
        kept.take().map(|back| back(lit(1.0))).unwrap()
    });
    assert_eq!(escaped.unwrap_err().kind(), ErrorKind::Staging);
}

#[test]
fn a_gradient_that_would_nest_too_deeply_is_an_error() {
    fn nest(x: Exp<f64>, depth: usize) -> Exp<f64> {
        if depth == 0 { range(2).fold(x, |x, _| x.sin()) } else { cond(x.gt(0.0), || nest(x.sin(), depth - 1), || x) }
    }
    assert!(compile(|x| nest(x, 62)).is_ok());
    assert_eq!(compile(|x| grad(|x| nest(x, 62), x)).unwrap_err().kind(), ErrorKind::Limit);
}
