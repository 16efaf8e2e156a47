//! The ways to call a `Program`.

use crate::check::backends;
use crate::programs::spmv;
use flatwork::{Cpu, ErrorKind, Reference, compile, prelude::*};

#[test]
fn every_form_of_array_is_an_argument() {
    let total = compile(|xs: Arr<i32>| xs.sum()).unwrap();
    let (values, array) = (vec![1, 2], PArray::from([1, 2]));
    let borrowed = [total.run(&values), total.run(&values[..]), total.run(&[1, 2]), total.run(&array)];
    let others = [total.run(&PView::from(&values)), total.run(values), total.run(array)];
    assert!(borrowed.into_iter().chain(others).all(|sum| sum.unwrap() == 3));
}

#[test]
fn a_function_takes_from_no_parameters_to_eight() {
    type N = Exp<u8>;
    assert_eq!(compile(|| 7).unwrap().run(()).unwrap(), 7);
    let reverse = compile(|a: N, b: N, c: N, d: N, e: N, f: N, g: N, h: N| (h, g, f, e, d, c, b, a)).unwrap();
    assert_eq!(reverse.run((1, 2, 3, 4, 5, 6, 7, 8)).unwrap(), (8, 7, 6, 5, 4, 3, 2, 1));
}

#[test]
fn a_result_does_not_borrow_from_its_argument() {
    let identity = compile(|xs: Arr<i32>| xs).unwrap();
    for (name, backend) in backends() {
        let mut values = vec![1, 2];
        let result = identity.run_on(&*backend, &values).unwrap();
        values.fill(0);
        assert_eq!(result.as_slice(), [1, 2], "on {name}");
    }
}

#[test]
fn after_an_error_a_program_runs_as_if_new() {
    let (program, m) = (compile(spmv).unwrap(), PArray::from([vec![(0, 1.0), (2, 2.0)], vec![(1, 3.0)]]));
    for (name, backend) in backends() {
        let error = program.run_on(&*backend, (&m, &[1.0, 2.0])).unwrap_err();
        assert_eq!((error.kind(), error.row()), (ErrorKind::OutOfBounds, &[0, 1][..]), "on {name}");
        assert_eq!(program.run_on(&*backend, (&m, &[1.0, 2.0, 3.0])).unwrap().to_vec(), [7.0, 6.0], "on {name}");
    }
}

#[test]
fn run_into_takes_any_length_and_spares_shared_buffers() {
    let program = compile(|n: Exp<u32>| (range(n).map(range), 6 / n)).unwrap();
    let mut out = Default::default();
    program.run_into(3, &mut out).unwrap();
    let earlier = out.0.clone();
    program.run_into(2, &mut out).unwrap();
    assert_eq!((out.0.to_vec(), out.1), (vec![vec![], vec![0]], 3));
    assert_eq!(earlier.to_vec(), [vec![], vec![0], vec![0, 1]]);
    assert!(program.run_into(0, &mut out).is_err());
    assert!(out.0.is_empty());
}

#[test]
fn threads_share_a_program() {
    let total = &compile(|n: Exp<u64>| range(n).sum()).unwrap();
    std::thread::scope(|scope| {
        for n in 100..104 {
            scope.spawn(move || assert_eq!(total.run(n).unwrap(), n * (n - 1) / 2));
        }
    });
}

#[test]
fn run_into_reuses_a_buffer_that_nothing_shares() {
    let (double, xs) = (compile(|xs: Arr<f32>| 2.0 * xs).unwrap(), vec![1.5; 10_000]);
    let mut out = double.run(&xs).unwrap();
    let start = out.as_slice().as_ptr();
    double.run_into(&xs, &mut out).unwrap();
    assert_eq!((out.as_slice().as_ptr(), out.len()), (start, 10_000));
    assert!(out.iter().all(|y| y == 3.0));
}

#[test]
fn explain_shows_each_form_of_the_program() {
    let plan = compile(spmv).unwrap().explain((&[vec![(0, 1.0)], vec![]], &[2.0])).unwrap();
    assert_eq!((plan.kernels, plan.temporaries), (1, 0));
    let listing = plan.to_string();
    let titles: Vec<_> = listing.lines().filter(|line| line.starts_with("== ")).collect();
    assert_eq!(titles, ["== nested program ==", "== flat program ==", "== kernels =="]);
}

#[test]
fn measure_counts_on_the_cpu_only() {
    let total = compile(|n: Exp<u64>| range(n).sum()).unwrap();
    let (sum, cost) = total.measure(1_000_000).unwrap();
    assert_eq!((sum, cost.kernels), (499_999_500_000, 1));
    assert!(cost.elements >= 1_000_000 && cost.peak_bytes < 1_000_000);
    assert_eq!(total.on(Reference).measure(3).map(|(sum, _)| sum).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_run_stops_when_its_caller_says_so() {
    let until_zero = |n: Exp<u64>| while_loop(n, |n| n.ne(0), |n| n ^ 2);
    let program = compile(|xs: Arr<u64>| xs.map(until_zero)).unwrap();
    let error = flatwork::interruptible(|| true, || program.run(&[2, 1])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    assert_eq!(program.run(&[2, 0]).unwrap().to_vec(), [0, 0]);
}

#[test]
fn a_zip_of_constants_does_not_fail_ahead_of_the_zip_before_it() {
    let program = flatwork::compile(|xs: Arr<u8>| zip((xs, constant(vec![1u8]), constant(vec![2u8, 3])))).unwrap();
    assert_eq!(program.run(&[]).unwrap_err().message(), "the lengths differ: 0 and 1");
    assert_eq!(program.run(&[4]).unwrap_err().message(), "the lengths differ: 1 and 2");
}

#[test]
fn a_wary_back_end_copies_borrowed_lengths() {
    let lengths = Vec::from_iter((0..1000u64).map(|row| row % 2));
    let ranges = |cpu| compile(|lengths: Arr<u64>| lengths.map(range)).unwrap().on(cpu).measure(&lengths).unwrap();
    let [(plain, plain_cost), (wary, wary_cost)] = [Cpu::new(), Cpu::new().wary()].map(ranges);
    assert_eq!(wary.to_vec(), plain.to_vec());
    assert!(wary_cost.peak_bytes > plain_cost.peak_bytes, "{wary_cost:?} and {plain_cost:?}");
}
