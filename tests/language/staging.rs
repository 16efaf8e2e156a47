//! What `compile` does with handles, used well and badly.

use crate::check::{check, check_error};
use flatwork::{Error, ErrorKind, compile, eval, prelude::*};
use std::{cell::Cell, panic};

fn line(error: &Error) -> u32 {
    error.location().unwrap().line()
}

#[test]
fn a_handle_of_another_compile_is_an_error() {
    let kept = Cell::new(None);
    compile(|x: Exp<i32>| kept.set(Some(x))).unwrap();
    let stale = kept.get().unwrap();
    let error = compile(|y: Exp<i32>| y + stale).unwrap_err();
    assert_eq!((error.kind(), line(&error)), (ErrorKind::Staging, line!() - 1));
    assert_eq!(compile(|| stale).unwrap_err().kind(), ErrorKind::Staging);
}

#[test]
fn a_handle_carried_out_of_its_closure_is_an_error() {
    let escape = |xs: Arr<f32>| {
        let kept = Cell::new(xs.sum());
        xs.map(|x| kept.set(x));
        kept.get()
    };
    assert_eq!(compile(escape).unwrap_err().kind(), ErrorKind::Staging);
    let error =
        compile(|xs| until_converged(repeat(escape(xs), 2).softmax(), 0.1, 9, |xs| xs / xs.norm())).unwrap_err();
    assert!(error.message().ends_with("is used outside its closure"), "{error}");
}

#[test]
fn staging_outside_compile_gives_handles_that_no_program_takes() {
    let stray = range(3).map(|i| (i, i.cast::<f32>().sigmoid())).unzip().1.softmax();
    assert_eq!(compile(|| stray.sum()).unwrap_err().kind(), ErrorKind::Staging);
}

#[test]
fn compiles_nest_but_share_no_handles() {
    check(&[1, 2], |xs| xs.map(|x| x + eval(4, |n| range(n).sum()).unwrap()), vec![7, 8]);
    let program = |x: Exp<i32>| {
        assert_eq!(eval(1, |y| y + x).unwrap_err().kind(), ErrorKind::Staging);
        x + 1
    };
    check(1, program, 2);
}

#[test]
fn a_panic_in_one_compile_does_not_harm_another() {
    let give_up = |xs: Arr<i32>| xs.map(|_| -> Exp<i32> { panic::resume_unwind(Box::new(())) });
    let program = |x: Exp<i32>| {
        assert!(panic::catch_unwind(|| compile(give_up).is_ok()).is_err());
        x + 1
    };
    check(1, program, 2);
    let caught = compile(|xs: Arr<i32>| panic::catch_unwind(|| give_up(xs)).unwrap_or(xs));
    assert_eq!(caught.unwrap_err().kind(), ErrorKind::Staging);
}

#[test]
fn nesting_without_end_is_refused() {
    fn descend(x: Exp<u32>) -> Exp<u32> {
        range(x).map(descend).sum()
    }
    assert_eq!(compile(descend).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn an_error_names_the_line_of_the_failing_operation() {
    let first = line!();
    let program = |(xs, ys): (Arr<u8>, Arr<u8>)| {
        let shifted = xs.map(|x| x + 1);
        shifted.dot(ys)
    };
    let errors = check_error((&[255], &[1]), program, ErrorKind::Arithmetic, "255 + 1 overflows u8");
    assert!(errors.iter().all(|error| line(error) == first + 2));
    let errors = check_error((&[1], &[]), program, ErrorKind::Shape, "the lengths differ: 1 and 0");
    assert!(errors.iter().all(|error| line(error) == first + 3));
}

#[test]
fn a_method_passed_by_name_fails_at_the_line_that_passes_it() {
    let errors =
        check_error(&[vec![255u8, 1]], |rows| rows.map(Arr::sum), ErrorKind::Arithmetic, "the sum overflows u8");
    assert!(errors.iter().all(|error| line(error) == line!() - 1));
}

#[test]
fn a_constant_outlives_the_data_that_it_borrowed() {
    let lookup = {
        let (table, offset) = (vec![10, 20, 30], PArray::from([vec![], vec![5]]));
        compile(|picks: Arr<u32>, k: Exp<i32>| {
            picks.map(|i| k * constant(&table).at(i) + constant(&offset).at(1).sum())
        })
    };
    assert_eq!(lookup.unwrap().run((&[2, 0], -1)).unwrap().to_vec(), [-25, -5]);
    check(1, |i| constant((7, Some(&[8, 9]))).1.unwrap().at(i), 9);
}
