//! Logistic regression, the support vector machine and ridge regression. Each objective is convex, so a fit is right if
//! the gradient, which is worked out here by hand, vanishes.

use crate::check::backends;
use crate::files::stored_sample;
use crate::tables::{Table, assert_close, dot};
use flatwork::learn::{Classifier, Logistic, Ridge, Svm};
use flatwork::linalg::{Dense, Sparse};
use flatwork::{Cpu, PArray, Result, io::read_svmlight};

/// The loss of a margin, and its slope.
type Loss = fn(f64) -> (f64, f64);
const LOGISTIC: Loss = |margin| ((-margin).exp().ln_1p(), -1.0 / (1.0 + margin.exp()));
const SQUARED_HINGE: Loss = |margin| ((1.0 - margin).max(0.0).powi(2), -2.0 * (1.0 - margin).max(0.0));

#[track_caller]
fn assert_optimal(model: &Classifier<f64, u32>, table: &Table, (loss, c, intercept): (Loss, f64, bool)) {
    let mut objective = 0.0;
    let classes = model.classes().iter().skip(usize::from(model.classes().len() == 2));
    assert_eq!(model.weights().len(), classes.len());
    for ((w, b), class) in model.weights().iter().zip(model.intercepts().iter()).zip(classes) {
        let sign = |i: usize| if table.labels[i] == class { 1.0 } else { -1.0 };
        let at = |i: usize| loss(sign(i) * (dot(&table.rows[i], &w) + b));
        let pull = |i| -c * sign(i) * at(i).1;
        assert_close(&table.combine(pull), &w, 1e-4);
        assert_close(&[if intercept { (0..table.rows.len()).map(pull).sum() } else { b }], &[0.0], 1e-4);
        objective += dot(&w, &w) / 2.0 + c * (0..table.rows.len()).map(|i| at(i).0).sum::<f64>();
    }
    assert_close(&[model.report().objective], &[objective], 1e-12);
    assert!(model.report().converged && (1..40).contains(&model.report().iterations));
}

#[test]
fn both_losses_reach_their_optimum_on_dense_and_sparse_rows() -> Result<()> {
    for (classes, c, intercept) in [(2, 1.0, false), (2, 0.1, true), (3, 2.0, true)] {
        let table = Table::new(60, 5, classes);
        let logistic = Logistic { c, intercept, tolerance: 0.0, ..Logistic::default() };
        assert_optimal(&logistic.fit(&table.dense(), &table.labels)?, &table, (LOGISTIC, c, intercept));
        assert_optimal(&logistic.fit(&table.sparse(), &table.labels)?, &table, (LOGISTIC, c, intercept));
        let svm = Svm { c, intercept, tolerance: 0.0, ..Svm::default() };
        assert_optimal(&svm.fit(&table.dense(), &table.labels)?, &table, (SQUARED_HINGE, c, intercept));
        assert_optimal(&svm.fit(&table.sparse(), &table.labels)?, &table, (SQUARED_HINGE, c, intercept));
    }
    Ok(())
}

#[test]
fn every_back_end_fits_and_predicts_alike() -> Result<()> {
    let (table, logistic) = (Table::new(30, 3, 2), Logistic { tolerance: 0.0, ..Logistic::default() });
    let expected = logistic.fit(&table.dense(), &table.labels)?.predict(&table.dense())?;
    for (name, backend) in backends() {
        let model = logistic.fit_on(&*backend, &table.sparse(), &table.labels)?;
        assert_optimal(&model, &table, (LOGISTIC, 1.0, true));
        assert_eq!(model.predict_on(&*backend, &table.sparse())?, expected, "on {name}");
    }
    let on = |threads| logistic.fit_on(&Cpu::with_threads(threads).stressed(16, 8), &table.sparse(), &table.labels);
    assert_eq!(on(1)?, on(3)?);
    Ok(())
}

#[test]
fn scores_probabilities_and_labels_agree_with_the_weights() -> Result<()> {
    for classes in [2, 3] {
        let table = Table::new(40, 4, classes);
        let labels: Vec<i64> = table.labels.iter().map(|&label| 5 - 10 * i64::from(label)).collect();
        let (model, x) = (Logistic::default().fit(&table.sparse(), &labels)?, table.dense());
        assert_eq!(model.classes().as_slice(), &[-15, -5, 5][3 - classes as usize..]);
        let outputs = model.scores(&x)?.zip(&model.probabilities(&x)?)?.zip(&model.predict(&x)?)?;
        for (row, ((scores, probabilities), label)) in table.rows.iter().zip(outputs.iter()) {
            let functions = model.weights().iter().zip(model.intercepts().iter());
            assert_close(&scores, &Vec::from_iter(functions.map(|(w, b)| dot(&w, row) + b)), 1e-12);
            let scores = if classes == 2 { vec![-scores[0], scores[0]] } else { scores };
            let odds = scores.iter().map(|score| 1.0 / (1.0 + (-score).exp()));
            assert_close(&probabilities, &Vec::from_iter(odds.clone().map(|p| p / odds.clone().sum::<f64>())), 1e-12);
            let best = (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap();
            assert_eq!(label, model.classes().as_slice()[best]);
        }
    }
    Ok(())
}

#[test]
fn the_default_tolerance_holds_in_f32_and_far_from_the_origin() -> Result<()> {
    let mut table = Table::new(200, 6, 2);
    let least =
        Logistic { tolerance: 0.0, ..Logistic::default() }.fit(&table.dense(), &table.labels)?.report().objective;
    assert_close(&[Logistic::default().fit(&table.narrow(), &table.labels)?.report().objective], &[least], 1e-6);
    table.rows.iter_mut().for_each(|row| row[0] += 1e5);
    assert_close(&[Logistic::default().fit(&table.dense(), &table.labels)?.report().objective], &[least], 1e-6);
    Ok(())
}

#[test]
fn nearly_equal_columns_do_not_end_a_fit_early() -> Result<()> {
    // Only the differences between the columns tell the classes apart, and they are a millionth of the variance.
    let (mut table, mut rng) = (Table::new(200, 6, 2), fastrand::Rng::with_seed(1));
    for row in &mut table.rows {
        let shared = 1e5 * rng.f64();
        row.iter_mut().for_each(|a| *a += shared);
    }
    for intercept in [false, true] {
        let logistic = Logistic { intercept, ..Logistic::default() };
        let exact = Logistic { tolerance: 0.0, ..logistic }.fit(&table.dense(), &table.labels)?.report().objective;
        assert!(exact < 0.9 * 200.0 * 2.0f64.ln());
        assert_close(&[logistic.fit(&table.dense(), &table.labels)?.report().objective], &[exact], 1e-6);
    }
    Ok(())
}

#[test]
fn rows_with_no_features_learn_the_share_of_each_class() -> Result<()> {
    for columns in [0, 3] {
        let x = Sparse::<f64> { rows: vec![vec![]; 4].into(), columns };
        let model = Logistic::default().fit(&x, &[1, 1, 0, 1])?;
        assert_close(model.probabilities(&x.clone())?.concat().as_slice(), &[0.25, 0.75].repeat(4), 1e-6);
        let model = Svm { intercept: false, ..Svm::default() }.fit(&x, &[1, 1, 0, 1])?;
        assert_eq!((model.predict(&x)?.to_vec(), model.report().objective), (vec![0; 4], 4.0));
        assert_eq!(Ridge::default().fit(&x, &[1.0, 2.0, 3.0, 6.0])?.predict(&x)?.to_vec(), [3.0; 4]);
    }
    Ok(())
}

#[test]
fn ridge_reaches_its_optimum() -> Result<()> {
    for (height, alpha, intercept) in [(50, 1.0, true), (50, 0.0, false), (3, 0.5, true), (1, 2.0, true)] {
        let table = Table::new(height, 6, 3);
        let y: Vec<f64> = table.labels.iter().map(|&label| 100.0 + f64::from(label)).collect();
        let ridge = Ridge { alpha, intercept, ..Ridge::default() };
        for model in [ridge.fit(&table.dense(), &y)?, ridge.fit(&table.sparse(), &y)?] {
            let (w, b) = (model.weights().as_slice(), model.intercept());
            let predicted = Vec::from_iter(table.rows.iter().map(|row| dot(row, w) + b));
            assert_close(model.predict(&table.sparse())?.as_slice(), &predicted, 1e-12);
            let errors = Vec::from_iter((0..height).map(|i| y[i] - predicted[i]));
            assert_close(&table.combine(|i| errors[i]), &Vec::from_iter(w.iter().map(|w| alpha * w)), 1e-4);
            assert_close(&[if intercept { errors.iter().sum() } else { b }], &[0.0], 1e-9);
            assert_close(&[model.report().objective], &[dot(&errors, &errors) + alpha * dot(w, w)], 1e-9);
        }
    }
    Ok(())
}

#[test]
fn least_squares_copes_with_constant_and_repeated_columns() -> Result<()> {
    let mut table = Table::new(50, 3, 3);
    let y: Vec<f64> = table.rows.iter().map(|row| 2.0 * row[0] - row[2] + 0.5).collect();
    table.rows.iter_mut().for_each(|row| row.extend([0.1, 0.0, row[0]]));
    let least_squares = Ridge { alpha: 0.0, ..Ridge::default() };
    assert_close(least_squares.fit(&table.dense(), &y)?.weights().as_slice(), &[1.0, 0.0, -1.0, 0.0, 0.0, 1.0], 1e-6);
    let narrow = least_squares.fit(&table.narrow(), &Vec::from_iter(y.iter().map(|&y| y as f32)))?;
    assert_close(&Vec::from_iter(narrow.predict(&table.narrow())?.iter().map(f64::from)), &y, 1e-3);
    Ok(())
}

#[test]
fn ridge_sees_the_difference_between_nearly_equal_columns_in_f32() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let y = Vec::from_iter((0..500).map(|_| rng.f32()));
    let prices = y.iter().flat_map(|&change| {
        let open = 3000.0 * rng.f32();
        [open, open + change]
    });
    let model = Ridge { alpha: 1e-3, ..Ridge::default() }.fit(&Dense::new(PArray::from_iter(prices), 2)?, &y)?;
    assert_close(&Vec::from_iter(model.weights().iter().map(f64::from)), &[-1.0, 1.0], 0.01);
    Ok(())
}

#[test]
fn stored_models_keep_their_answers() -> Result<()> {
    // By symmetry there is no intercept. The weights solve w = 2 sigmoid(-w), w = 4 (1 - w), and w = 2 (3 - w).
    let (x, one) = (Dense::new([-1.0, 1.0], 1)?, Dense::new([1.0], 1)?);
    let logistic = stored_sample("logistic", &Logistic::default().fit(&x, &[-1.0, 1.0])?);
    assert_close(logistic.probabilities(&one)?.concat().as_slice(), &[0.337416, 0.662584], 1e-6);
    let svm = stored_sample("svm", &Svm::default().fit(&x, &[false, true])?);
    assert_close(svm.scores(&one)?.concat().as_slice(), &[0.8], 1e-9);
    assert!(svm.predict(&x)? == PArray::from([false, true]) && svm.probabilities(&x).is_err());
    let ridge = stored_sample("ridge", &Ridge::default().fit(&x, &[7.0, 13.0])?);
    assert_close(&[ridge.predict(&one)?.as_slice()[0], ridge.report().objective], &[12.0, 6.0], 1e-9);
    Ok(())
}

/// The objective and the number correct of each loss, as LIBLINEAR finds them.
fn check_real_data(name: &str, test: &str, expected: [(f64, usize); 2]) -> Result<()> {
    let Some(folder) = crate::real_data("classification") else { return Ok(()) };
    let (train, test) = (read_svmlight::<f64>(folder.join(name))?, read_svmlight::<f64>(folder.join(test))?);
    let logistic = Logistic { intercept: false, ..Logistic::default() }.fit(&train.features, &train.labels)?;
    let svm = Svm { intercept: false, ..Svm::default() }.fit(&train.features, &train.labels)?;
    for (model, (objective, correct)) in [logistic, svm].into_iter().zip(expected) {
        assert_close(&[model.report().objective], &[objective], 1e-5);
        let found = model.predict(&test.features)?.zip(&test.labels)?.iter().filter(|(a, b)| a == b).count();
        assert!(found.abs_diff(correct) <= 2, "{found} are correct, not {correct}");
    }
    let narrow = read_svmlight::<f32>(folder.join(name))?;
    let model = Logistic { intercept: false, ..Logistic::default() }.fit(&narrow.features, &narrow.labels)?;
    assert_close(&[model.report().objective], &[expected[0].0], 1e-5);
    Ok(())
}

#[test]
fn reuters() -> Result<()> {
    check_real_data("reuters.trn.bz2", "reuters.tst.bz2", [(1060.34616, 3203), (325.98451, 3216)])
}

#[test]
fn agaricus() -> Result<()> {
    check_real_data("agaricus.txt.train", "agaricus.txt.test", [(98.51364, 1611), (6.36869, 1611)])
}

#[test]
fn adult() -> Result<()> {
    check_real_data("adult.trn.bz2", "adult.tst.bz2", [(10529.56258, 13837), (13742.39730, 13829)])
}
