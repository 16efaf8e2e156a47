//! Naive Bayes and Gaussian discriminant analysis, against their formulas.

use crate::check::plain_backends;
use crate::files::stored_sample;
use crate::tables::{Table, assert_close, dot};
use flatwork::learn::{Gda, NaiveBayes};
use flatwork::linalg::{Dense, Sparse};
use flatwork::{ErrorKind, PArray, Result, io::read_svmlight};

#[test]
fn naive_bayes_has_the_smoothed_shares() -> Result<()> {
    let (table, bayes) = (Table::new(40, 5, 3), NaiveBayes { alpha: 0.5 });
    let (mut weights, mut priors, mut objective) = (Vec::new(), Vec::new(), 0.0);
    for class in 0..3 {
        let counts = table.combine(|i| f64::from(table.labels[i] == class));
        let logs = Vec::from_iter(counts.iter().map(|count| ((count + 0.5) / (counts.iter().sum::<f64>() + 2.5)).ln()));
        let size = table.labels.iter().filter(|&&label| label == class).count() as f64;
        objective -= dot(&counts, &logs) + size * (size / 40.0).ln();
        weights.extend(logs);
        priors.push((size / 40.0).ln());
    }
    for (_, backend) in plain_backends() {
        let (dense, sparse) = (table.dense(), table.sparse());
        for model in [bayes.fit_on(&*backend, &dense, &table.labels)?, bayes.fit_on(&*backend, &sparse, &table.labels)?]
        {
            assert_close(model.weights().concat().as_slice(), &weights, 1e-12);
            assert_close(model.intercepts().as_slice(), &priors, 1e-12);
            assert_close(&[model.report().objective], &[objective], 1e-12);
        }
    }
    Ok(())
}

#[test]
fn naive_bayes_on_cora() -> Result<()> {
    let Some(folder) = crate::real_data("cora") else { return Ok(()) };
    let (cora, split) = (read_svmlight::<f64>(folder.join("cora.svm"))?, folder.join("cora.split"));
    let split = std::fs::read_to_string(split).unwrap();
    let part = |name| -> Result<_> {
        let papers = Vec::from_iter((0u32..).zip(split.lines()).filter(|paper| paper.1 == name).map(|paper| paper.0));
        let rows = cora.features.rows.gather(&papers)?;
        Ok((Sparse { rows, columns: cora.features.columns }, cora.labels.gather(&papers)?))
    };
    let (train, test) = (part("train")?, part("test")?);
    let predicted = NaiveBayes::default().fit(&train.0, &train.1)?.predict(&test.0)?;
    assert_eq!(predicted.zip(&test.1)?.iter().filter(|(a, b)| a == b).count(), 569);
    Ok(())
}

#[test]
fn gda_gives_the_posterior_of_its_normal_distributions() -> Result<()> {
    let table = Table::new(50, 2, 3);
    let sizes = [0, 1, 2].map(|class| table.labels.iter().filter(|&&label| label == class).count() as f64);
    let means = [0, 1, 2].map(|class| table.combine(|i| f64::from(table.labels[i] == class) / sizes[class as usize]));
    let overall = table.combine(|_| 1.0 / 50.0);
    let moment = |centre: &dyn Fn(usize, usize) -> f64, j: usize, k: usize| {
        (0..50).map(|i| (table.rows[i][j] - centre(i, j)) * (table.rows[i][k] - centre(i, k))).sum::<f64>() / 50.0
    };
    for shrinkage in [0.0, 0.3] {
        let covariance = |j, k| {
            let within = moment(&|i, j| means[table.labels[i] as usize][j], j, k);
            (1.0 - shrinkage) * within + shrinkage * f64::from(j == k) * moment(&|_, j| overall[j], j, k)
        };
        let (a, b, d) = (covariance(0, 0), covariance(0, 1), covariance(1, 1));
        let posterior = |row: &Vec<f64>| {
            let densities = [0, 1, 2].map(|class| {
                let (u, v) = (row[0] - means[class][0], row[1] - means[class][1]);
                sizes[class] * (-0.5 * (d * u * u - 2.0 * b * u * v + a * v * v) / (a * d - b * b)).exp()
            });
            densities.map(|density| density / densities.iter().sum::<f64>())
        };
        let expected = Vec::from_iter(table.rows.iter().flat_map(posterior));
        let gda = Gda { shrinkage, ..Gda::default() };
        for model in [gda.fit(&table.dense(), &table.labels)?, gda.fit(&table.sparse(), &table.labels)?] {
            assert_close(model.probabilities(&table.dense())?.concat().as_slice(), &expected, 1e-8);
        }
    }
    Ok(())
}

#[test]
fn gda_needs_its_shrinkage_where_a_column_gives_the_class_away() -> Result<()> {
    let (x, labels) = (Dense::new([0.0, 5.0, 0.3, 0.0, 5.0, 0.9, 1.0, 5.0, 0.1, 1.0, 5.0, 0.8], 3)?, [4, 4, 6, 6]);
    assert_eq!(Gda::default().fit(&x, &labels)?.predict(&x)?.to_vec(), labels);
    let error = Gda { shrinkage: 0.0, ..Gda::default() }.fit(&x, &labels).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotConverged);
    Ok(())
}

#[test]
fn stored_models_keep_their_answers() -> Result<()> {
    let bayes = NaiveBayes::default().fit(&Dense::new([3.0f32, 0.0, 0.0, 1.0], 2)?, &[1u8, 2])?;
    let probabilities = stored_sample("naive-bayes", &bayes).probabilities(&PArray::regular([1.0, 0.0], 2)?)?;
    assert_close(&Vec::from_iter(probabilities.concat().iter().map(f64::from)), &[12.0 / 17.0, 5.0 / 17.0], 1e-6);

    // The means are 1 and 5, and the variance is 1, so the log-odds are 4 (x - 3).
    let gda = Gda { shrinkage: 0.0, ..Gda::default() }.fit(&Dense::new([0.0, 2.0, 4.0, 6.0], 1)?, &[0, 0, 1, 1])?;
    let probabilities = stored_sample("gda", &gda).probabilities(&PArray::regular([3.25], 1)?)?;
    assert_close(probabilities.concat().as_slice(), &[1.0, -1.0].map(|z: f64| 1.0 / (1.0 + z.exp())), 1e-9);
    Ok(())
}
