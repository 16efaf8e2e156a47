//! The tuner's candidates and results. Which one wins rests on a clock, and is for the benchmark.

use crate::algebra::{dense, sparse};
use flatwork::linalg::*;
use flatwork::{Cpu, ErrorKind, PArray};

#[test]
fn all_four_pairs_are_tried_and_the_fastest_runs() {
    let (dense, sparse, typical) = (dense(), sparse(), [0.0, 1.0, 0.0]);
    for tuned in [tune(&Times, &dense, &typical).unwrap(), tune(&Times, &sparse, &typical).unwrap()] {
        let mut pairs = Vec::from_iter(tuned.trials().iter().map(|trial| (trial.matrix as u8, trial.vector as u8)));
        pairs.sort_unstable();
        assert_eq!(pairs, [(0, 0), (0, 1), (1, 0), (1, 1)]);
        assert!(tuned.trials().is_sorted_by_key(|trial| trial.time));
        assert_eq!(tuned.run(&[1.0, 0.0, 10.0]).unwrap().to_vec(), [21.0, 0.0, 40.0, 5.0]);
        assert_eq!(tuned.run(&[1.0, 0.0]).unwrap_err().kind(), ErrorKind::Shape);
    }
    assert_eq!(tune(&Times, &dense, &[1.0]).unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn a_dense_form_that_is_out_of_reach_is_not_tried() {
    let identity = |side| Sparse { rows: PArray::from_fn(side, |i| vec![(i as u32, 1.0f64)]), columns: side };
    for (side, cpu) in [(1000, Cpu::new()), (200, Cpu::new().memory_budget(100_000))] {
        let a = identity(side);
        let tuned = tune_on(&cpu, &Times, &a, &vec![1.0; side]).unwrap();
        assert_eq!(Vec::from_iter(tuned.trials().iter().map(|trial| trial.matrix)), [Storage::Sparse; 2]);
    }
}
