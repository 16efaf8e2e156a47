//! Abstractions in host Rust leave nothing in a plan.

use crate::algebra::{dense, sparse};
use flatwork::linalg::*;
use flatwork::{Arg, OfArg, Plan, compile, prelude::*};

fn plan<A: Arg, R: IntoStaged>(args: A, program: impl Fn(OfArg<A>) -> R) -> Plan {
    compile::<fn(OfArg<A>) -> R, _>(program).unwrap().explain(args).unwrap()
}

/// The lines of the kernels, with the values numbered as they appear, and without the wording of checks.
fn kernels(plan: &Plan) -> String {
    let (listing, mut seen) = (plan.to_string(), Vec::new());
    let lines = listing.split_once("== kernels ==").unwrap().1.lines().filter(|line| line.starts_with(' '));
    let text: String = lines.flat_map(|line| line.split('"').step_by(2).chain(["\n"])).collect();
    let renumber = |word: &str| {
        let (name, after) = word.split_at(word.len() - 1);
        let Some(value) = name.strip_prefix('v').and_then(|digits| digits.parse::<u32>().ok()) else {
            return word.into();
        };
        seen.extend(Some(value).filter(|value| !seen.contains(value)));
        format!("v{}{after}", seen.iter().position(|&known| known == value).unwrap())
    };
    text.split_inclusive(|c: char| !c.is_alphanumeric()).map(renumber).collect()
}

#[track_caller]
fn assert_same(abstracted: Plan, direct: Plan) {
    assert_eq!((abstracted.kernels, abstracted.temporaries), (direct.kernels, direct.temporaries));
    assert!(kernels(&abstracted) == kernels(&direct), "{abstracted}\nis not\n{direct}");
}

#[test]
fn a_matrix_times_a_dense_vector_has_the_plan_of_the_direct_program() {
    let (dense, sparse, v) = (&dense(), &sparse(), &[1.0; 3]);
    let direct = plan((dense, v), |(a, v)| a.rows.map(|row| row.zip(v).map(|(a, x)| a * x).sum()));
    assert_eq!((direct.kernels, direct.temporaries), (1, 0));
    assert_same(plan((dense, v), |(a, v)| a.times(v)), direct);
    let direct = plan((sparse, v), |(a, v)| a.rows.map(|row| row.map(|(j, a)| a * v.at(j)).sum()));
    assert_eq!((direct.kernels, direct.temporaries), (1, 0));
    assert_same(plan((sparse, v), |(a, v)| a.times(v)), direct);
}

#[test]
fn a_matrix_times_a_sparse_vector_has_the_plan_of_the_direct_program() {
    let (dense, sparse, v) = (&dense(), &sparse(), &[(1u32, 1.0)]);
    let span = |v: Arr<(u32, f64)>| v.map(|(j, _)| j.cast::<usize>() + 1).max();
    let fitted = |v, columns| ensure(span(v).le(columns), "too long", v);
    let direct = plan((dense, v), |(a, v)| {
        let v = fitted(v, a.columns);
        a.rows.map(|row| v.map(|(j, x)| x * row.at(j)).sum())
    });
    assert_same(plan((dense, v), |(a, v)| a.times(v)), direct);

    let direct = plan((sparse, v), |(a, v)| {
        let v = fitted(v, a.columns);
        a.rows.map(|row| {
            let span = span(v);
            let by_table = || {
                let (table, last) = (v.scatter_add(span + 1), span.min(u32::MAX as usize).cast::<u32>());
                row.map(|(j, a)| a * table.at(j.min(last))).sum()
            };
            let by_search = || {
                let (indices, values) = v.sum_by_key().unzip();
                row.map(|(j, a)| a * indices.binary_search(j).map_or(0.0, |at| values.at(at))).sum()
            };
            cond((span / 256).le(v.len()), by_table, by_search)
        })
    });
    assert_same(plan((sparse, v), |(a, v)| a.times(v)), direct);
}

/// A computation that gives an `A`, and reads and changes a state `S`.
struct State<S, A>(Box<dyn Fn(S) -> (A, S)>);

impl<S: Copy + 'static, A: Copy + 'static> State<S, A> {
    fn unit(value: A) -> Self {
        Self(Box::new(move |state| (value, state)))
    }

    fn bind<B>(self, next: impl Fn(A) -> State<S, B> + 'static) -> State<S, B> {
        State(Box::new(move |state| {
            let (value, state) = self.0(state);
            next(value).0(state)
        }))
    }
}

fn get<S: Copy + 'static>() -> State<S, S> {
    State(Box::new(|state| (state, state)))
}

fn put<S: Copy + 'static>(state: S) -> State<S, ()> {
    State(Box::new(move |_| ((), state)))
}

#[test]
fn a_state_monad_has_the_plan_of_the_direct_program() {
    /// The next number of a linear congruential generator.
    fn draw() -> State<Exp<u32>, Exp<u32>> {
        get().bind(|seed: Exp<u32>| {
            put(seed.wrapping_mul(69_069).wrapping_add(1)).bind(move |()| State::unit(seed >> 16))
        })
    }
    let monadic = |rows: Arr<Vec<u32>>| {
        let two_draws = draw().bind(|a| draw().bind(move |b| State::unit(a ^ b)));
        rows.map(|seeds| seeds.map(|seed| two_draws.0(seed).0).max())
    };
    let direct = |rows: Arr<Vec<u32>>| {
        let two_draws = |seed: Exp<u32>| {
            let next = seed.wrapping_mul(69_069).wrapping_add(1);
            (seed >> 16) ^ (next >> 16)
        };
        rows.map(|seeds| seeds.map(two_draws).max())
    };
    let rows = &[vec![1 << 20, 7], vec![]];
    assert_eq!(plan(rows, monadic).to_string(), plan(rows, direct).to_string());
    let next = (1u32 << 20).wrapping_mul(69_069) + 1;
    crate::check::check(rows, monadic, vec![16 ^ (next >> 16), 0]);
}
