//! k-means.

use crate::files::check_sample;
use flatwork::ErrorKind::{Arithmetic, Assertion, NotConverged, Shape};
use flatwork::approximate::BestEffort;
use flatwork::learn::{Clusters, KMeans, Model};
use flatwork::linalg::{Dense, Matrix, Sparse};
use flatwork::{Cpu, PArray, Reference, eval};

fn line(xs: &[f64]) -> PArray<Vec<f64>> {
    PArray::regular(xs.to_vec(), 1).unwrap()
}

fn of(clusters: usize) -> KMeans {
    KMeans { clusters, ..KMeans::default() }
}

fn from(start: PArray<Vec<f64>>) -> KMeans {
    KMeans { clusters: start.len(), start: Some(start), tolerance: 0.0, ..KMeans::default() }
}

/// Points with no clusters to find, so that centres wander for many rounds. A third of the numbers are zero.
fn cloud(rows: usize, columns: usize) -> Dense<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    Dense::new(PArray::from_fn(rows * columns, |_| (3.0 * random.f64() - 1.0).max(0.0)), columns).unwrap()
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

/// Lloyd's algorithm, in which a row that stays put for `patience` rounds stays for good: the centres, labels and
/// rounds.
fn textbook(points: &[Vec<f64>], mut centres: Vec<Vec<f64>>, patience: usize) -> (Vec<Vec<f64>>, Vec<u32>, usize) {
    let (mut labels, mut last_moves, mut round) = (vec![u32::MAX; points.len()], vec![0; points.len()], 0);
    loop {
        round += 1;
        for ((point, label), last_move) in points.iter().zip(&mut labels).zip(&mut last_moves) {
            let distance = |centre: &u32| squared_distance(point, &centres[*centre as usize]);
            let nearest = (0..centres.len() as u32).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
            if round - *last_move <= patience && nearest != *label {
                (*label, *last_move) = (nearest, round);
            }
        }
        if !last_moves.contains(&round) {
            return (centres, labels, round);
        }
        for (centre, label) in centres.iter_mut().zip(0..) {
            let members = || points.iter().zip(&labels).filter(|pair| *pair.1 == label).map(|pair| pair.0);
            let mean = |j: usize| members().map(|point| point[j]).sum::<f64>() / members().count() as f64;
            *centre = (0..centre.len()).map(mean).collect();
        }
    }
}

#[test]
fn dense_and_sparse_rows_take_the_textbook_s_path() {
    let dense = cloud(700, 5);
    let sparse = eval(&dense, |x| x.to_sparse()).unwrap();
    let start = dense.rows.slice(..7);
    let (centres, labels, rounds) = textbook(&dense.rows.to_vec(), start.to_vec(), usize::MAX);
    let inertia: f64 = dense.rows.iter().zip(&labels).map(|(p, &c)| squared_distance(&p, &centres[c as usize])).sum();
    assert!(rounds > 10);
    for (model, found) in [from(start.clone()).fit_predict(&dense).unwrap(), from(start).fit_predict(&sparse).unwrap()]
    {
        assert_eq!((found.to_vec(), model.report().iterations), (labels.clone(), rounds));
        assert!(squared_distance(model.centres().concat().as_slice(), &centres.concat()) < 1e-24);
        assert_eq!((model.predict(&dense).unwrap(), model.predict(&sparse).unwrap()), (found.clone(), found));
        for found in [model.report().objective, model.inertia(&dense).unwrap(), model.inertia(&sparse).unwrap()] {
            assert!((found / inertia - 1.0).abs() < 1e-12);
        }
    }
}

#[test]
fn a_drawn_start_finds_small_far_clusters() {
    let xs: Vec<_> = (0..200).map(|i| f64::from(i % 2) + if i < 192 { 0.0 } else { f64::from(i / 2 * 100) }).collect();
    for seed in 0..5 {
        assert_eq!(KMeans { seed, ..of(5) }.fit(&line(&xs)).unwrap().report().objective, 50.0);
    }
}

#[test]
fn restarts_keep_the_best() {
    let inertia = |restarts| KMeans { restarts, ..of(12) }.fit(&cloud(200, 4)).unwrap().report().objective;
    let found = [1, 3, 9].map(inertia);
    assert!(found[0] >= found[1] && found[1] >= found[2] && found[0] > found[2], "{found:?}");
}

#[test]
fn threads_change_no_bit_and_the_reference_agrees() {
    let (x, small) = (cloud(6000, 8), cloud(40, 3));
    let kmeans = KMeans { max_iterations: 5, must_converge: false, ..of(5) };
    let on = |threads| kmeans.fit_on(&Cpu::with_threads(threads), &x).unwrap();
    assert_eq!(on(1), on(3));
    let labels = kmeans.fit_watched(&Reference, &small, |_| ()).unwrap().1;
    assert_eq!(labels, kmeans.fit_predict(&small).unwrap().1);
}

#[test]
fn an_empty_cluster_takes_the_farthest_row() {
    let (model, labels) = from(line(&[1.0, 500.0, 600.0])).fit_predict(&line(&[0.0, 2.0, 10.0, 20.0])).unwrap();
    assert_eq!((model.centres(), labels.to_vec()), (&line(&[1.0, 20.0, 10.0]), vec![0, 0, 2, 1]));
}

#[test]
fn there_may_be_fewer_distinct_rows_than_clusters() {
    for xs in [vec![0.1; 9], vec![0.1, 0.7, 0.1, 0.7, 0.1, 0.7, 0.1], vec![0.0; 4]] {
        for tolerance in [0.0, 1e-4] {
            let model = KMeans { tolerance, ..of(4) }.fit(&line(&xs)).unwrap();
            assert!(model.report().objective < 1e-30, "{model:?}");
        }
    }
}

#[test]
fn single_precision_far_from_zero_keeps_its_clusters() {
    let x = PArray::regular(PArray::from_fn(400, |i| 100_000.0 + [0.0f32, 1.0, 8.0, 9.0][i % 4]), 1).unwrap();
    let model = of(2).fit(&x).unwrap();
    assert_eq!(model.report().objective, 100.0);
}

#[test]
fn sparse_rows_may_be_empty_repeat_a_column_or_have_unseen_ones() {
    let sparse = |rows: &[Vec<(u32, f64)>], columns| Sparse { rows: rows.to_vec().into(), columns };
    let x = sparse(&[vec![], vec![(1, 3.0), (1, 3.0)], vec![], vec![(1, 8.0)]], 2);
    let model = from(PArray::regular([0.0, 1.0, 0.0, 5.0], 2).unwrap()).fit(&x).unwrap();
    assert_eq!((model.centres().concat().to_vec(), model.report().objective), (vec![0.0, 0.0, 0.0, 7.0], 2.0));
    let wider = sparse(&[vec![(9, 50.0), (1, 6.0)], vec![]], 10);
    assert_eq!(model.distances(&wider).unwrap().to_vec(), [[6.0, 1.0], [0.0, 7.0]]);
    assert_eq!(model.predict(&sparse(&[vec![(0, 1.0)]], 1)).unwrap().to_vec(), [0]);
    assert!(model.predict(&sparse(&[], 2)).unwrap().is_empty());
}

#[test]
fn best_effort_skips_settled_rows_until_the_last_assignment() {
    let x = cloud(700, 5);
    let exact = from(x.rows.slice(..7));
    let skipping = KMeans { best_effort: BestEffort { patience: 5, revisit: 0 }, ..exact.clone() };
    let (centres, _, rounds) = textbook(&x.rows.to_vec(), x.rows.slice(..7).to_vec(), 5);
    let (model, labels) = skipping.fit_predict(&x).unwrap();
    assert!(squared_distance(model.centres().concat().as_slice(), &centres.concat()) < 1e-24);
    assert!(model.report().iterations == rounds && rounds < exact.fit(&x).unwrap().report().iterations);
    assert_eq!(model.predict(&x).unwrap(), labels);
}

#[test]
fn faults_are_named() {
    let x = line(&[1.0, 2.0, 4.0]);
    for (kmeans, x, kind, cause) in [
        (of(2), &line(&[1.0, f64::NAN]), Assertion, "column 0 is NaN"),
        (of(2), &line(&[1.0, 1e200]), Arithmetic, "too large"),
        (of(1), &line(&[]), Assertion, "nothing to cluster"),
        (of(0), &x, Assertion, "from 1 to the 3 rows, not 0"),
        (of(4), &x, Assertion, "from 1 to the 3 rows, not 4"),
        (KMeans { tolerance: f64::NAN, ..of(2) }, &x, Assertion, "`tolerance`"),
        (KMeans { clusters: 3, ..from(line(&[1.0, 2.0])) }, &x, Shape, "is 2 × 1, and must be 3 × 1"),
        (from(line(&[1.0, f64::INFINITY])), &x, Assertion, "must be finite"),
        (KMeans { max_iterations: 1, ..from(line(&[0.0, 1.0])) }, &x, NotConverged, "at iteration 1"),
    ] {
        let error = kmeans.fit(x).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(cause), "{cause}: {error}");
    }
    let error = of(1).fit(&Sparse { rows: vec![vec![(5, 1.0)]].into(), columns: 3 }).unwrap_err();
    assert!(error.to_string().contains(file!()), "{error}");
    let model = of(2).fit(&x).unwrap();
    assert_eq!(model.predict(&line(&[0.0, f64::NAN])).unwrap_err().row(), [1]);
    assert_eq!(model.predict(&cloud(1, 2)).unwrap_err().kind(), Shape);
}

#[test]
fn the_stored_model_opens() {
    let model = from(line(&[0.0, 9.0])).fit(&line(&[1.0, 3.0, 8.0])).unwrap();
    check_sample("clusters", &model);
    let (centres, _, report) = model.to_parts();
    assert!([0, 3].iter().all(|&columns| Clusters::from_parts((centres.clone(), columns, report)).is_err()));
}
