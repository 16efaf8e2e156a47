//! The recommenders.

use crate::{files::stored_sample, real_data};
use flatwork::ErrorKind::{Arithmetic, Assertion, NotConverged, Shape};
use flatwork::learn::{self, Biases, Model, Recommender, Side, Svd, SvdPlusPlus};
use flatwork::{Cpu, Float, PArray, Reference, io::read_ratings};

type Table<F = f64> = PArray<(u32, u32, F)>;

fn hold_out_every_fifth<F: Float>(ratings: &Table<F>) -> [Table<F>; 2] {
    [false, true].map(|held| ratings.iter().enumerate().filter(|(i, _)| (i % 5 == 4) == held).map(|r| r.1).collect())
}

/// Two thirds of the ratings of 60 users and 40 items, which biases and one factor explain. The ids are far apart.
fn tastes() -> Table {
    let (mut random, wave) = (fastrand::Rng::with_seed(1), |i: u32, pace: f64| (f64::from(i) * pace).sin());
    let rating = |user, item| 3.0 + wave(user, 0.7) / 2.0 + wave(item, 1.9) / 2.0 + wave(user, 2.3) * wave(item, 1.1);
    let pairs = (0..60).flat_map(|user| (0..40).map(move |item| (user, item))).filter(|_| random.u8(..3) > 0);
    pairs.map(|(user, item)| (u32::MAX - 1000 * user, 7 * item, rating(user, item))).collect()
}

const SVD: Svd = Svd {
    factors: 3,
    penalty: 0.1,
    bias_penalty: 0.1,
    seed: 0,
    tolerance: 1e-5,
    max_iterations: 500,
    must_converge: true,
};

#[test]
fn movielens_is_predicted_as_well_as_by_surprise() {
    let Some(path) = real_data("ratings/ratings.csv") else { return };
    let [train, test] = hold_out_every_fifth(&read_ratings::<f32>(path).unwrap().entries);
    let models = [Biases::default().fit(&train), Svd::default().fit(&train), SvdPlusPlus::default().fit(&train)];
    for (model, surprise) in models.into_iter().zip([0.8677, 0.8721, 0.8640]) {
        let rmse = model.unwrap().rmse(&test).unwrap();
        assert!(rmse <= surprise + 0.005, "{rmse} against {surprise}");
    }
}

#[test]
fn factors_recover_what_biases_cannot() {
    let [train, test] = hold_out_every_fifth(&tastes());
    let plus_plus =
        SvdPlusPlus { factors: 3, penalty: 0.1, implicit_penalty: 0.1, bias_penalty: 0.1, ..Default::default() };
    let models = [Biases::default().fit(&train), SVD.fit(&train), plus_plus.fit(&train)];
    let [biases, svd, plus_plus] = models.map(|model| model.unwrap().rmse(&test).unwrap());
    assert!(biases > 0.45 && svd < 0.05 && plus_plus < 0.05, "{biases} {svd} {plus_plus}");
}

#[test]
fn a_pattern_that_is_slow_to_emerge_from_a_large_table_is_waited_for() {
    // One factor explains a quarter of the variance. The objective all but stands still from the third round to the sixth.
    let (mut random, taste) = (fastrand::Rng::with_seed(1), |id: u32| (id % 2) as f32 - 0.5);
    let mut rate = |user| {
        let item = random.u32(..10_000);
        (user, item, 2.0 * taste(user) * taste(item) + 3.0 * (random.f32() - 0.5))
    };
    let ratings: Table<f32> = (0..300_000).map(|i| rate(i / 30)).collect();
    let models = [Biases::default().fit(&ratings), Svd { factors: 4, ..Svd::default() }.fit(&ratings)];
    let [biases, svd] = models.map(|model| model.unwrap().rmse(&ratings).unwrap());
    assert!(svd < 0.95 * biases, "{svd} against {biases}");
}

#[test]
fn the_objective_is_the_stated_one() {
    let (ratings, model) = (tastes(), Svd { penalty: 2.0, bias_penalty: 5.0, ..SVD }.fit(tastes()).unwrap());
    let learnt = |side: &Side<f64>, id| {
        let at = side.ids.as_slice().binary_search(&id).unwrap();
        (side.biases.as_slice()[at], side.factors.get(at).unwrap().to_vec())
    };
    let error = |(user, item, rating): (u32, u32, f64)| {
        let ((a, p), (b, q)) = (learnt(model.users(), user), learnt(model.items(), item));
        rating - model.mean() - a - b - p.iter().zip(q).map(|(p, q)| p * q).sum::<f64>()
    };
    let squares = |xs: PArray<f64>| xs.iter().map(|x| x * x).sum::<f64>();
    let variance = squares(ratings.iter().map(|r| r.2 - model.mean()).collect()) / ratings.len() as f64;
    let cost =
        |side: &Side<f64>| 5.0 * squares(side.biases.clone()) + 2.0 * variance.sqrt() * squares(side.factors.concat());
    let objective =
        (squares(ratings.iter().map(error).collect()) + cost(model.users()) + cost(model.items())) / variance;
    assert!((model.report().objective / objective - 1.0).abs() < 1e-10);
}

#[test]
fn the_objective_never_rises_and_implicit_factors_lower_it() {
    let (mut objectives, svd) = (Vec::new(), Svd { factors: 3, penalty: 4.0, ..Svd::default() });
    let plus_plus = SvdPlusPlus { factors: 3, penalty: 4.0, implicit_penalty: 1.0, ..Default::default() };
    let model = plus_plus.fit_watched(&Cpu::new(), tastes(), |report| objectives.push(report.objective)).unwrap();
    assert!(objectives.len() == model.report().iterations && objectives.is_sorted_by(|a, b| a > b), "{objectives:?}");
    assert!(model.report().objective < 0.9 * svd.fit(tastes()).unwrap().report().objective);
}

#[test]
fn the_scale_of_the_ratings_changes_nothing() {
    let percent: Table = tastes().iter().map(|(user, item, rating)| (user, item, 20.0 * rating - 7.0)).collect();
    let rmse = |ratings: &Table| Svd { factors: 3, ..Svd::default() }.fit(ratings).unwrap().rmse(ratings).unwrap();
    assert!((rmse(&percent) / rmse(&tastes()) - 20.0).abs() < 1e-6);
}

#[test]
fn threads_change_no_bit_and_the_reference_agrees() {
    let few = SvdPlusPlus { factors: 2, penalty: 1.0, max_iterations: 3, must_converge: false, ..Default::default() };
    let on = |threads| few.fit_on(&Cpu::with_threads(threads).stressed(16, 64), tastes()).unwrap();
    assert_eq!(on(1), on(3));
    let some = tastes().slice(..100);
    let [cpu, reference] = [few.fit(&some), few.fit_on(&Reference, &some)].map(|m| m.unwrap().report().objective);
    assert!((cpu / reference - 1.0).abs() < 1e-10);
}

#[test]
fn the_unseen_have_no_bias_and_no_factors() {
    let model = SVD.fit(tastes()).unwrap();
    let (user, item) = (model.users().ids.as_slice()[0], model.items().ids.as_slice()[0]);
    let [user_bias, item_bias] = [model.users(), model.items()].map(|side| side.biases.as_slice()[0]);
    let predicted = model.predict(&[(user, 1), (1, item), (1, 1)]).unwrap();
    assert_eq!(predicted.to_vec(), [user_bias, item_bias, 0.0].map(|bias| model.mean() + bias));
    assert!(model.predict(&[]).unwrap().is_empty());
}

#[test]
fn predictions_stay_in_range_and_recommendations_in_order() {
    let ratings = PArray::from([(1, 10, 5.0), (1, 20, 3.0), (2, 20, 5.0), (2, 30, 1.0), (1, 5, 4.0)]);
    let model = Biases { bias_penalty: 0.01, ..Biases::default() }.fit(&ratings).unwrap();
    assert_eq!(model.recommend(2, 2, &[20, 99]).unwrap().to_vec(), [(10, 5.0), (5, 5.0)]);
    assert_eq!(model.recommend(7, usize::MAX, &[]).unwrap().unzip().0.to_vec(), [10, 5, 20, 30]);
}

#[test]
fn one_rating_or_one_value_is_enough() {
    for ratings in [PArray::from([(3, 4, 2.5)]), PArray::from([(3, 4, 2.5), (3, 4, 2.5), (0, 1, 2.5)])] {
        let unpenalised = Svd { penalty: 0.0, bias_penalty: 0.0, ..SVD };
        for model in [SvdPlusPlus::default().fit(&ratings), unpenalised.fit(&ratings)] {
            assert_eq!(model.unwrap().predict(&[(3, 4), (9, 9)]).unwrap().to_vec(), [2.5, 2.5]);
        }
    }
}

#[test]
fn faults_are_named() {
    let with = |rating| PArray::from([(0, 0, 1.0), (1, 0, rating)]);
    for (svd, ratings, kind, cause) in [
        (SVD, with(f64::NAN), Assertion, "one is NaN"),
        (SVD, with(f64::INFINITY), Assertion, "one is inf"),
        (SVD, with(1e200), Arithmetic, "too large"),
        (SVD, PArray::default(), Assertion, "no ratings"),
        (Svd { penalty: -1.0, ..SVD }, with(2.0), Assertion, "`penalty` must be finite and at least 0"),
        (Svd { max_iterations: 2, ..SVD }, tastes(), NotConverged, "at iteration 2"),
    ] {
        let error = svd.fit(&ratings).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(cause), "{cause}: {error}");
    }
    assert_eq!(SVD.fit(with(2.0)).unwrap().rmse(with(f64::NAN)).unwrap_err().row(), [1]);
    assert_eq!(learn::triples(&[1], &[1, 2], &[1.0]).unwrap_err().kind(), Shape);
}

#[test]
fn models_survive_their_files() {
    let ratings = PArray::from([(1, 10, 5.0), (1, 20, 1.0), (2, 10, 1.0), (2, 20, 5.0)]);
    for model in [Biases::default().fit(&ratings).unwrap(), SVD.fit(&ratings).unwrap()] {
        assert_eq!(learn::from_bytes::<Recommender<f64>>(&learn::to_bytes(&model).unwrap()).unwrap(), model);
    }
    let stored = stored_sample("recommender", &SVD.fit(&ratings).unwrap());
    assert!((stored.rmse(&ratings).unwrap() - 0.1).abs() < 0.01);
    let [mut unsorted, mut backwards, mut not_finite] = [(); 3].map(|()| stored.to_parts());
    (unsorted.3.0, backwards.1, not_finite.4.1) = ([2, 1].into(), (5.0, 1.0), [0.0, f64::NAN].into());
    for (parts, cause) in [(unsorted, "ascend"), (backwards, "least rating"), (not_finite, "finite")] {
        assert!(Recommender::from_parts(parts).unwrap_err().message().contains(cause));
    }
}
