//! Odd data and odd options, for each linear and Bayesian estimator.

use crate::tables::Table;
use flatwork::learn::{self, Classifier, Gda, Logistic, Model, NaiveBayes, Regressor, Ridge, Svm};
use flatwork::linalg::{AsMatrix, Dense, Sparse};
use flatwork::{ErrorKind, PArray, Result};
use std::fmt::Debug;

fn classifiers(x: &impl AsMatrix<f64>, labels: &[f64]) -> [Result<Classifier<f64, f64>>; 4] {
    let (logistic, svm) = (Logistic::default().fit(x, labels), Svm::default().fit(x, labels));
    [logistic, svm, NaiveBayes::default().fit(x, labels), Gda::default().fit(x, labels)]
}

#[track_caller]
fn refused<T: Debug>(outcomes: impl IntoIterator<Item = Result<T>>, kind: ErrorKind, words: &str) {
    for outcome in outcomes {
        let error = outcome.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{:?}: {error}", error.kind());
    }
}

fn sparse(rows: &[&[(u32, f64)]], columns: usize) -> Sparse<f64> {
    Sparse { rows: rows.iter().map(|row| row.to_vec()).collect(), columns }
}

#[test]
fn a_feature_that_is_not_finite_is_named() -> Result<()> {
    let (labels, good) = ([0.0, 1.0], Dense::new([1.0, 0.0, 0.0, 1.0], 2)?);
    for bad in [f64::NAN, f64::INFINITY] {
        let (dense, sparse) = (Dense::new([1.0, 0.0, 0.0, bad], 2)?, sparse(&[&[], &[(1, bad)]], 2));
        let words = format!("but column 1 is {bad}, in row [1]");
        refused(classifiers(&dense, &labels), ErrorKind::Assertion, &words);
        refused(classifiers(&sparse, &labels), ErrorKind::Assertion, &words);
        refused([Ridge::default().fit(&dense, &labels)], ErrorKind::Assertion, &words);
        let (classifier, regressor) = (Logistic::default().fit(&good, &labels)?, Ridge::default().fit(&good, &labels)?);
        refused([classifier.predict(&sparse), regressor.predict(&dense)], ErrorKind::Assertion, &words);
    }
    refused([Svm::default().fit(&Dense::new([1e200, 0.0], 1)?, &labels)], ErrorKind::Arithmetic, "too large for f64");
    let negative = NaiveBayes::default().fit(&Dense::new([1.0, -2.0], 1)?, &labels);
    refused([negative], ErrorKind::Assertion, "at least 0, but column 0 is -2.0");
    Ok(())
}

#[test]
fn labels_must_be_finite_and_differ_and_match_the_rows() -> Result<()> {
    let (x, none) = (Dense::new([1.0, 2.0], 1)?, sparse(&[], 3));
    refused(classifiers(&x, &[4.0, 4.0]), ErrorKind::Assertion, "at least two classes, but every label is 4.0");
    refused(classifiers(&x, &[0.0, -0.0]), ErrorKind::Assertion, "at least two classes");
    refused(classifiers(&x, &[4.0, f64::NAN]), ErrorKind::Assertion, "labels must be finite, but one is NaN");
    refused(classifiers(&x, &[0.0, 1.0, 2.0]), ErrorKind::Shape, "there are 2 rows, but 3 labels");
    refused(classifiers(&none, &[]), ErrorKind::Assertion, "no rows");
    refused([Ridge::default().fit(&x, &[1.0, f64::NAN])], ErrorKind::Assertion, "but one is NaN, in row [1]");
    refused([Ridge::default().fit(&x, &[1.0])], ErrorKind::Shape, "there are 2 rows, but 1 targets");
    refused([Ridge::default().fit(&none, &[])], ErrorKind::Assertion, "no rows");
    Ok(())
}

#[test]
fn unseen_columns_are_ignored_in_sparse_rows_and_refused_in_dense_ones() -> Result<()> {
    let train = sparse(&[&[(0, 2.0)], &[(1, 1.0)], &[(0, 1.0), (1, 3.0)], &[]], 2);
    let wide = sparse(&[&[(u32::MAX, 9.0), (0, 2.0)], &[(2, f64::NAN)]], 1 << 32);
    let (narrow, same) = (sparse(&[&[(0, 2.0)], &[]], 1), Dense::new([2.0, 0.0, 0.0, 0.0], 2)?);
    for model in classifiers(&train, &[0.0, 1.0, 1.0, 0.0]) {
        let (model, wrong_width) = (model?, Dense::new([1.0; 3], 3)?);
        assert_eq!(model.scores(&wide)?, model.scores(&same)?);
        assert_eq!(model.scores(&narrow)?, model.scores(&same)?);
        assert!(
            model.predict(&sparse(&[], 2))?.is_empty() && model.predict(&PArray::<Vec<f64>>::default())?.is_empty()
        );
        refused([model.predict(&wrong_width)], ErrorKind::Shape, "the model has 2 columns, but the rows have 3");
    }
    let past_its_own = sparse(&[&[(5, 1.0)], &[]], 2);
    refused(classifiers(&past_its_own, &[0.0, 1.0]), ErrorKind::OutOfBounds, "5 is out of bounds");
    Ok(())
}

#[test]
fn a_fit_that_runs_out_of_iterations_says_so() -> Result<()> {
    let table = Table::new(40, 5, 2);
    let (x, y) = (table.dense(), Vec::from_iter(table.labels.iter().map(|&label| f64::from(label))));
    let logistic = |must_converge| Logistic { max_iterations: 1, must_converge, ..Logistic::default() }.fit(&x, &y);
    let gda = |must_converge| Gda { max_iterations: 1, must_converge, ..Gda::default() }.fit(&x, &y);
    let ridge = |must_converge| Ridge { max_iterations: 1, must_converge, ..Ridge::default() }.fit(&x, &y);
    refused([logistic(true), gda(true)], ErrorKind::NotConverged, "had not converged at iteration 1");
    refused([ridge(true)], ErrorKind::NotConverged, "had not converged at iteration 1");
    for report in [logistic(false)?.report(), gda(false)?.report(), ridge(false)?.report()] {
        assert_eq!((report.iterations, report.converged), (1, false));
    }
    let kept: Classifier<f64, f64> = learn::from_bytes(&learn::to_bytes(&logistic(false)?)?)?;
    assert_eq!(kept, logistic(false)?);
    Ok(())
}

#[test]
fn options_out_of_range_are_named() -> Result<()> {
    let (x, y) = (Dense::new([1.0, 2.0], 1)?, [0.0, 1.0]);
    for c in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        refused([Svm { c, ..Svm::default() }.fit(&x, &y)], ErrorKind::Assertion, "`c` must be finite and positive");
    }
    refused([NaiveBayes { alpha: 0.0 }.fit(&x, &y)], ErrorKind::Assertion, "`alpha`");
    refused([Gda { shrinkage: 1.5, ..Gda::default() }.fit(&x, &y)], ErrorKind::Assertion, "from 0 to 1, not 1.5");
    refused([Ridge { tolerance: -1.0, ..Ridge::default() }.fit(&x, &y)], ErrorKind::Assertion, "`tolerance`");
    Ok(())
}

#[test]
fn parts_that_disagree_make_no_model() -> Result<()> {
    let parts = |classes: usize, weights: usize, intercepts: usize, link| {
        let zeros = |len| PArray::from(vec![0.0; len]);
        Classifier::<f64, f64>::from_parts((zeros(classes), zeros(weights), zeros(intercepts), link, (0, 0.0, true)))
    };
    refused([parts(3, 2, 1, 0), parts(1, 2, 1, 0), parts(2, 0, 0, 0)], ErrorKind::Assertion, "classes");
    refused([parts(2, 2, 1, 3)], ErrorKind::Assertion, "link");
    refused([parts(3, 4, 3, 0)], ErrorKind::Shape, "4 weights for 3 intercepts");
    let (nan, report) = (PArray::from([f64::NAN]), (0, 0.0, true));
    let classifier = Classifier::from_parts(([0, 1].into(), nan.clone(), [0.0].into(), 0, report));
    refused::<Classifier<f64, u8>>([classifier], ErrorKind::Assertion, "must be finite, but one is NaN");
    refused([Regressor::<f64>::from_parts((nan, 0.0, report))], ErrorKind::Assertion, "must be finite");
    let bytes = learn::to_bytes(&parts(3, 6, 3, 0)?)?;
    refused([learn::from_bytes::<Regressor<f64>>(&bytes)], ErrorKind::Shape, r#""classifier", not "regressor""#);
    Ok(())
}
