//! Whole programs from machine learning and search, against answers worked out another way.

use crate::check::{check, check_close, each, skewed_rows};
use crate::programs::{Dense, Sparse};
use flatwork::graph::Graph;
use flatwork::{eval, prelude::*};

/// A centre that attracts no point stays where it is.
fn kmeans_step(points: Dense, centres: Dense) -> Dense {
    let clusters = points.group_by(centres.len(), |p| centres.map(|c| (p - c).norm()).argmin().unwrap());
    clusters.zip(centres).map(|(members, c)| cond(members.is_empty(), || c, || members.mean_rows(c.len())))
}

#[test]
fn k_means_moves_each_centre_to_the_mean_of_its_points() {
    let points = [vec![0.0, 0.0], vec![9.0, 8.0], vec![2.0, 1.0], vec![7.0, 9.0], vec![1.0, 5.0]];
    let centres = [vec![8.0, 8.0], vec![-50.0, 3.0], vec![1.0, 1.0]];
    let expected = vec![vec![8.0, 8.5], vec![-50.0, 3.0], vec![1.0, 2.0]];
    check((&points, &centres), |(points, centres)| kmeans_step(points, centres), expected);
}

pub fn dropout(xs: Arr<f32>, rate: f32, seed: Exp<u64>) -> Arr<f32> {
    xs.enumerate().map(|(i, x)| select(random(seed, i).lt(rate), 0.0, x / (1.0 - rate)))
}

#[test]
fn dropout_zeroes_its_share_and_scales_the_rest() {
    let kept = eval(7, |seed| dropout(repeat(3.0, 10_000), 0.25, seed)).unwrap().into_vec();
    let count = |value| kept.iter().filter(|&&x| x == value).count();
    assert!((2300..2700).contains(&count(0.0)) && count(0.0) + count(4.0) == 10_000);
    check(7, |seed| dropout(repeat(3.0, 300), 0.25, seed), kept[..300].to_vec());
}

fn embedding_bag(table: Dense, bags: Arr<Vec<u32>>) -> Dense {
    bags.map(|bag| table.gather(bag).mean_rows(table.width()))
}

#[test]
fn an_embedding_bag_averages_its_rows() {
    let (table, bags) = ((0..20u8).map(|i| vec![f32::from(i), 1.0]).collect::<Vec<_>>(), skewed_rows(60, 20));
    let mean =
        |bag: &Vec<u32>| [bag.iter().sum(), bag.len() as u32].map(|sum| f64::from(sum) / bag.len().max(1) as f64);
    let expected: Vec<f64> = bags.iter().flat_map(mean).collect();
    check_close((&table, &bags), |(table, bags)| embedding_bag(table, bags), &expected, 1e-6);
}

/// Sequences of tokens of features.
type Batch = Arr<Vec<Vec<f32>>>;

fn causal_attention(q: Batch, k: Batch, v: Batch) -> Batch {
    zip((q, k, v)).map(|(q, k, v)| {
        q.enumerate().map(|(t, q)| {
            let weights = k.take(t + 1).map(|k| q.dot(k) / q.len().cast::<f32>().sqrt()).softmax();
            weights.zip(v.take(t + 1)).map(|(a, v)| a * v).sum_rows(v.width())
        })
    })
}

#[test]
fn causal_attention_matches_its_definition() {
    let tokens = [vec![], vec![1, 2, 3, 4, 5], vec![6], vec![7, 8]];
    let features = |f: fn(f32) -> [f32; 2]| each(&tokens, |token: u8| f(token.into()).to_vec());
    let (q, k, v) = (features(|t| [t.sin(), 1.0]), features(|t| [t, t.cos()]), features(|t| [t, 1.0 / t]));
    let mut expected = Vec::new();
    for (s, t) in (0..tokens.len()).flat_map(|s| (0..tokens[s].len()).map(move |t| (s, t))) {
        let weight = |u: usize| (f64::from(q[s][t][0] * k[s][u][0] + q[s][t][1] * k[s][u][1]) / 2f64.sqrt()).exp();
        let total: f64 = (0..=t).map(weight).sum();
        expected.extend([0, 1].map(|d| (0..=t).map(|u| weight(u) / total * f64::from(v[s][u][d])).sum::<f64>()));
    }
    check_close((&q, &k, &v), |(q, k, v)| causal_attention(q, k, v), &expected, 1e-5);
}

/// `postings` holds (document, count) for each term. Gives each query's best (document, score) pairs.
fn bm25(postings: Sparse, lengths: Arr<f32>, queries: Arr<Vec<u32>>, k: Exp<usize>) -> Sparse {
    let (k1, b) = (1.2, 0.75);
    let n = lengths.len().cast::<f32>();
    queries.map(|terms| {
        let hits = postings.gather(terms).flat_map(|docs| {
            let df = docs.len().cast::<f32>();
            let idf = ((n - df + 0.5) / (df + 0.5)).ln_1p();
            docs.map(|(d, tf)| (d, idf * tf * (k1 + 1.0) / (tf + k1 * (1.0 - b + b * lengths.at(d) / lengths.mean()))))
        });
        hits.sum_by_key().top_k_by_key(k, |(_, score)| score)
    })
}

#[test]
fn bm25_matches_scoring_every_document() {
    let documents = [vec![0, 1, 1], vec![2], vec![0, 0, 0, 2, 3], vec![1, 2], vec![3, 3, 1, 0]];
    let queries = [vec![0, 1], vec![], vec![3], vec![4], vec![2, 3, 2]];
    let count = |term, d: u32| documents[d as usize].iter().filter(|&&t| t == term).count() as f32;
    let postings: Vec<Vec<(u32, f32)>> =
        (0..5).map(|term| (0..5).map(|d| (d, count(term, d))).filter(|&(_, tf)| tf > 0.0).collect()).collect();
    let lengths = documents.each_ref().map(|words| words.len() as f32);

    let score = |term: u32, d: u32| {
        let (tf, df) = (count(term, d), postings[term as usize].len() as f32);
        f64::from((6.0 / (df + 0.5)).ln() * 2.2 * tf / (tf + 0.3 + 0.3 * lengths[d as usize]))
    };
    let best = |terms: &Vec<u32>| {
        let mut scores: Vec<(u32, f64)> = (0..5).map(|d| (d, terms.iter().map(|&term| score(term, d)).sum())).collect();
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        scores.into_iter().filter(|&(_, score)| score > 0.0).take(3).collect()
    };
    let expected: Vec<Vec<(u32, f64)>> = queries.iter().map(best).collect();

    let search = |(postings, lengths, queries)| bm25(postings, lengths, queries, lit(3));
    let index = (&postings, &lengths, &queries);
    check(index, |index| search(index).map(|hits| hits.unzip().0), each(&expected, |(d, _)| d));
    check_close(index, |index| search(index).concat().unzip().1, &each(&expected, |(_, score)| score).concat(), 1e-5);
}

/// A bias and a vector for each user or item.
type Factors = Arr<(f32, Vec<f32>)>;

fn svd_plus_plus(model: (Exp<f32>, Factors, Factors, Dense), rated: Graph, pairs: Arr<(u32, u32)>) -> Arr<f32> {
    let (mean, users, items, y) = model;
    let implicit = rated.map(|js| y.gather(js).sum_rows(y.width()) / js.len().max(1).cast::<f32>().sqrt());
    pairs.map(|(u, i)| {
        let ((user_bias, p), (item_bias, q)) = (users.at(u), items.at(i));
        mean + user_bias + item_bias + q.dot(p + implicit.at(u))
    })
}

#[test]
fn svd_plus_plus_matches_its_formula() {
    let (users, items) =
        ([(0.5, vec![1.0, 2.0]), (-1.0, vec![0.0, 1.0])], [(0.25, vec![2.0, 1.0]), (0.0, vec![-1.0, 3.0])]);
    let (y, rated) = ([vec![1.0, 0.0], vec![3.0, 2.0]], [vec![0, 1, 1, 0], vec![]]);
    // The first user's implicit vector is (8, 4) / √4, which makes (5, 4) with the explicit one.
    let expected = vec![3.0 + 0.5 + 0.25 + 14.0, 3.0 - 1.0 + 3.0, 3.0 + 0.5 + 7.0];
    let predict = |(model, rated, pairs)| svd_plus_plus(model, rated, pairs);
    check(((3.0, &users, &items, &y), &rated, &[(0, 0), (1, 1), (0, 1)]), predict, expected);
}
