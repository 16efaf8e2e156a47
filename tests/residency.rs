//! What is copied to and from a GPU, in bytes. These tests need one, or the stand-in.

#![cfg(feature = "cuda")]

use flatwork::{Cuda, ErrorKind, Result, compile, eval, eval_on, prelude::*};
use std::sync::{Mutex, PoisonError};

/// Runs `test` alone, since the counts are those of the whole process.
fn alone(test: impl FnOnce(&Cuda) -> Result<()>) -> Result<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    if std::env::var_os("FLATWORK_CUDA").is_some() { test(&Cuda::new(0)?) } else { Ok(()) }
}

/// What `f` gives, and the bytes that it uploads and downloads.
fn copying<T>(cuda: &Cuda, f: impl FnOnce() -> Result<T>) -> Result<(T, [u64; 2])> {
    let before = cuda.traffic();
    let (result, after) = (f()?, cuda.traffic());
    Ok((result, [after.uploaded - before.uploaded, after.downloaded - before.downloaded]))
}

fn total(xs: Arr<f64>) -> Exp<f64> {
    xs.sum()
}

fn ramp(len: usize) -> PArray<f64> {
    PArray::from_fn(len, |i| i as f64)
}

#[test]
fn an_array_is_uploaded_once_and_a_borrowed_slice_once_a_call() -> Result<()> {
    alone(|cuda| {
        let (xs, spread) = (ramp(1000), compile(|xs: Arr<f64>| (xs - xs.mean()).max())?.on(cuda.clone()));
        for uploaded in [8000, 0] {
            assert_eq!(copying(cuda, || spread.run(&xs))?, (499.5, [uploaded, 0]));
            assert_eq!(copying(cuda, || spread.run(xs.as_slice()))?, (499.5, [8000, 0]));
        }
        assert_eq!(copying(cuda, || eval_on(cuda, xs.slice(10..12), total))?, (21.0, [0, 0]));
        assert_eq!(copying(cuda, || eval_on(cuda, ramp(1000), |unread| unread.len()))?, (1000, [0, 0]));
        Ok(())
    })
}

#[test]
fn a_result_comes_back_only_when_it_is_read() -> Result<()> {
    alone(|cuda| {
        let (ys, copied) = copying(cuda, || eval_on(cuda, 1000u32, |n| range(n).map(|i| 2 * i)))?;
        assert_eq!((ys.len(), copied), (1000, [0, 0]));
        assert_eq!(copying(cuda, || eval_on(cuda, ys.slice(1..), |ys| ys.max()))?, (1998, [0, 0]));
        assert_eq!(copying(cuda, || Ok(ys.get(7)))?, (Some(14), [0, 4]));
        for downloaded in [4000, 0] {
            assert_eq!(copying(cuda, || Ok(ys.as_slice()[999]))?, (1998, [0, downloaded]));
        }
        assert_eq!(copying(cuda, || eval_on(cuda, &ys, |ys| ys.max()))?, (1998, [0, 0]));
        Ok(())
    })
}

#[test]
fn ragged_results_stay_with_their_offsets_and_go_to_either_back_end() -> Result<()> {
    alone(|cuda| {
        let evens = |n: Exp<u32>| range(n).map(|i| range(i).filter(|j| (j % 2).eq(0)));
        let (rows, copied) = copying(cuda, || eval_on(cuda, 100u32, evens))?;
        assert_eq!((rows.len(), rows.concat().len(), copied), (100, 2500, [0, 0]));
        let sums = compile(|rows: Arr<Vec<u32>>| rows.map(|row| row.sum()))?;
        let (on_gpu, copied) = copying(cuda, || sums.run_on(cuda, &rows))?;
        assert_eq!(copied, [0, 0]);
        let (on_cpu, copied) = copying(cuda, || sums.run(&rows))?;
        assert_eq!(copied, [0, 4 * (101 + 2500)]);
        assert_eq!(on_gpu, on_cpu);
        assert_eq!(sums.run_on(cuda, rows.slice(40..60))?, on_cpu.slice(40..60));
        assert_eq!(rows, eval(100u32, evens)?);
        Ok(())
    })
}

#[test]
fn a_training_loop_copies_nothing_after_its_first_epoch() -> Result<()> {
    alone(|cuda| {
        let samples =
            PArray::from_fn(64, |i| ((0..i as u32 % 5).map(|k| (3 * k % 8, 1.0)).collect::<Vec<_>>(), (i % 5) as f64));
        let step = compile(|weights: Arr<f64>, batch: Arr<(Vec<(u32, f64)>, f64)>| {
            let errors = batch.map(|(features, label)| features.map(|(j, x)| x * weights.at(j)).sum() - label);
            let slopes = batch.zip(errors).flat_map(|((features, _), error)| features.map(|(j, x)| (j, x * error)));
            (weights - 0.02 * slopes.scatter_add(weights.len()), errors.dot(errors))
        })?
        .on(cuda.clone());
        let (mut weights, mut loss) = (PArray::from(vec![0.0; 8]), f64::NAN);
        for epoch in 0..20 {
            let train = || {
                samples.batches(16).try_for_each(|batch| step.run((&weights, batch)).map(|next| (weights, loss) = next))
            };
            let ((), [uploaded, downloaded]) = copying(cuda, train)?;
            assert_eq!((uploaded > 0, downloaded), (epoch == 0, 0));
        }
        assert!(loss < 0.01, "the loss is {loss}");
        Ok(())
    })
}

#[test]
fn slices_of_a_large_array_go_alone_until_the_whole_is_worth_it() -> Result<()> {
    alone(|cuda| {
        let (xs, total) = (ramp(1 << 18), compile(total)?.on(cuda.clone()));
        let uploads = |first: usize| {
            let (sum, [uploaded, _]) = copying(cuda, || total.run(xs.slice(first..first + 2))).unwrap();
            assert_eq!(sum, (2 * first + 1) as f64);
            uploaded
        };
        assert_eq!([5, 5, 5, 100, 200, 300, 400, 5].map(uploads), [16, 0, 0, 16, 16, 8 << 18, 0, 0]);
        Ok(())
    })
}

#[test]
fn one_call_may_read_two_slices_of_a_large_array() -> Result<()> {
    alone(|cuda| {
        let xs = ramp(1 << 18);
        assert_eq!(eval_on(cuda, (xs.slice(1..3), xs.slice(1000..1002)), |(a, b)| a.dot(b))?, 3002.0);
        Ok(())
    })
}

#[test]
fn memory_that_the_cpu_reuses_is_uploaded_afresh() -> Result<()> {
    alone(|cuda| {
        let (fill, mut xs) = (compile(|x: Exp<f64>| repeat(x, 100))?, PArray::default());
        for x in [1.0, 2.0] {
            fill.run_into(x, &mut xs)?;
            assert_eq!(copying(cuda, || eval_on(cuda, &xs, total))?, (100.0 * x, [800, 0]));
        }
        let xs = eval((xs, &[(0u32, 102.0)]), |(xs, pairs)| pairs.scatter(xs))?;
        assert_eq!(eval_on(cuda, &xs, total)?, 300.0);
        Ok(())
    })
}

#[test]
fn an_update_in_place_leaves_no_stale_copy_and_spares_what_is_shared() -> Result<()> {
    alone(|cuda| {
        let set = compile(|xs: Arr<f64>, pairs: Arr<(u32, f64)>| pairs.scatter(xs))?;
        let host = ramp(3);
        let first = set.run_on(cuda, (&host, &[(0, 7.0)]))?;
        assert_eq!(first.as_slice(), [7.0, 1.0, 2.0]);
        let second = set.run_on(cuda, (first, &[(1, 8.0)]))?;
        let third = set.run_on(cuda, (&second, &[(2, 9.0)]))?;
        assert_eq!((second.as_slice(), eval_on(cuda, &host, total)?), (&[7.0, 8.0, 2.0][..], 3.0));
        assert_eq!(set.run((third, &[(0, 6.0)]))?.as_slice(), [6.0, 8.0, 9.0]);
        Ok(())
    })
}

#[test]
fn a_lack_of_memory_is_an_error_that_says_what_to_do() -> Result<()> {
    alone(|cuda| {
        let fill = compile(|n: Exp<usize>| repeat(1.0f64, n))?;
        let error = fill.run_on(cuda, 1usize << 50).unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.message().contains("smaller batches"), "{error}");
        let tight = cuda.clone().memory_budget(800);
        assert_eq!(fill.run_on(&tight, 101usize).unwrap_err().kind(), ErrorKind::Limit);
        assert_eq!(fill.on(tight).measure(100usize)?.1.peak_bytes, 800);
        Ok(())
    })
}

#[test]
fn a_failed_kernel_sizes_no_array_and_stops_its_loop() -> Result<()> {
    alone(|cuda| {
        let (table, indices) = (&[1u64 << 50, 2], &[1u32, 2]);
        let sized = eval_on(cuda, (table, indices), |(table, indices)| table.gather(indices).map(range));
        assert_eq!(sized.unwrap_err().kind(), ErrorKind::OutOfBounds);
        let endless = eval_on(cuda, indices, |start| {
            while_loop((0u64, start), |(round, _)| round.lt(u64::MAX), |(round, next)| (round + 1, next.gather(next)))
        });
        assert_eq!(endless.unwrap_err().kind(), ErrorKind::OutOfBounds);
        Ok(())
    })
}
