//! Search, and strings.

use crate::inputs::{Inputs, length, set, several, zipf};
use crate::race::{Times, race};
use flatwork::{compile, prelude::*};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The ten best documents for each query.
pub fn bm25(inputs: &mut Inputs) -> Times {
    const K1: f64 = 1.2;
    const B: f64 = 0.75;
    let (documents, terms) = (100_000, 5000);
    // As multiples of the mean.
    let lengths = several(&mut inputs.rng, documents, |rng| 0.2 + 1.6 * rng.f64());
    let index = several(&mut inputs.rng, terms, |rng| {
        let n = length(rng, 200.0);
        let found = set(several(rng, n, |rng| rng.u32(..documents as u32)));
        Vec::from_iter(found.into_iter().map(|document| (document, 1 + zipf(rng, 8))))
    });
    let queries = inputs.flat(1000, |rng| {
        let n = rng.usize(1..=5);
        several(rng, n, |rng| rng.u32(..terms as u32))
    });

    let program = compile(|queries: Arr<Vec<u32>>, index: Arr<Vec<(u32, u32)>>, lengths: Arr<f64>| {
        queries.map(|query| {
            let scores = query.flat_map(|term| {
                let postings = index.at(term);
                let (all, found) = (lengths.len().cast::<f64>(), postings.len().cast::<f64>());
                let idf = (1.0 + (all - found + 0.5) / (found + 0.5)).ln();
                postings.map(|(document, count)| {
                    let tf = count.cast::<f64>();
                    (document, idf * tf * (K1 + 1.0) / (tf + K1 * (1.0 - B + B * lengths.at(document))))
                })
            });
            scores.sum_by_key().top_k_by_key(10, |(_, score)| score)
        })
    })?;

    let search = |query: &Vec<u32>| {
        let mut scores = FxHashMap::<u32, f64>::default();
        for &term in query {
            let postings = &index[term as usize];
            let (all, found) = (lengths.len() as f64, postings.len() as f64);
            let idf = (1.0 + (all - found + 0.5) / (found + 0.5)).ln();
            scores.reserve(postings.len());
            for &(document, count) in postings {
                let tf = f64::from(count);
                *scores.entry(document).or_default() +=
                    idf * tf * (K1 + 1.0) / (tf + K1 * (1.0 - B + B * lengths[document as usize]));
            }
        }
        let better = |a: &(u32, f64), b: &(u32, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let mut best = Vec::from_iter(scores);
        if best.len() > 10 {
            best.select_nth_unstable_by(10, better);
            best.truncate(10);
        }
        best.sort_unstable_by(better);
        best
    };
    let arrays = (PArray::from(queries.clone()), PArray::from(index.clone()));
    race(|| program.run((&arrays.0, &arrays.1, &lengths)), || queries.par_iter().map(search).collect())
}

/// For each term, the documents that it occurs in.
pub fn inverted_index(inputs: &mut Inputs) -> Times {
    const TERMS: usize = 20_000;
    let documents = inputs.ragged(20_000, 40.0, |rng| zipf(rng, TERMS));

    let program = compile(|documents: Arr<Vec<u32>>| {
        documents.zip(documents.indices()).flat_map(|(terms, id)| terms.map(|term| (term, id))).group(TERMS)
    })?;

    let share = documents.len().div_ceil(rayon::current_num_threads());
    let index_part = |(part, documents): (usize, &[Vec<u32>])| {
        let mut index = vec![Vec::new(); TERMS];
        for (terms, id) in documents.iter().zip((part * share) as u32..) {
            terms.iter().for_each(|&term| index[term as usize].push(id));
        }
        index
    };
    let merge = |mut index: Vec<Vec<u32>>, later: Vec<Vec<u32>>| {
        index.par_iter_mut().zip(later).for_each(|(postings, later)| postings.extend(later));
        index
    };
    let invert = || documents.par_chunks(share).enumerate().map(index_part).reduce_with(merge).unwrap_or_default();
    let array = PArray::from(documents.clone());
    race(|| program.run(&array), invert)
}

/// The input of a language model: `[CLS] question [SEP] passage [SEP]`, with each part cut to a limit.
pub fn sentence_pairs(inputs: &mut Inputs) -> Times {
    const CLS: u32 = 101;
    const SEP: u32 = 102;
    let questions = inputs.ragged(60_000, 10.0, |rng| zipf(rng, 30_000));
    let passages = inputs.ragged(60_000, 50.0, |rng| zipf(rng, 30_000));

    let program = compile(|questions: Arr<Vec<u32>>, passages: Arr<Vec<u32>>| {
        questions.zip(passages).map(|(question, passage)| {
            array([CLS]).append(question.take(64)).push(SEP).append(passage.take(445)).push(SEP)
        })
    })?;

    let join = |(question, passage): (&Vec<u32>, &Vec<u32>)| {
        [&[CLS], &question[..question.len().min(64)], &[SEP], &passage[..passage.len().min(445)], &[SEP]].concat()
    };
    let arrays = (PArray::from(questions.clone()), PArray::from(passages.clone()));
    race(|| program.run((&arrays.0, &arrays.1)), || questions.par_iter().zip(&passages).map(join).collect())
}

/// The Levenshtein distance of each pair of names, a row of the table at a time.
pub fn edit_distance(inputs: &mut Inputs) -> Times {
    let pairs = inputs.rows(15_000, 12.0, |rng, length| {
        let name = several(rng, 3 + length.min(200), |rng| rng.u8(b'a'..=b'z'));
        let mistyped = |&letter: &u8| match rng.u8(..20) {
            0 => vec![],
            1 => vec![letter, letter],
            2 => vec![rng.u8(b'a'..=b'z')],
            _ => vec![letter],
        };
        let other = Vec::from_iter(name.iter().flat_map(mistyped));
        (name, other)
    });

    let program = compile(|pairs: Arr<(Vec<u8>, Vec<u8>)>| {
        pairs.map(|(a, b)| {
            let columns = range(b.len().cast::<i32>() + 1);
            let last = a.fold(columns, |above, x| {
                let direct = columns.map(|j| {
                    let replace = || above.at(j - 1) + x.ne(b.at(j - 1)).cast::<i32>();
                    cond(j.eq(0), || above.at(0) + 1, || (above.at(j) + 1).min(replace()))
                });
                // An insertion costs 1 for each column that it moves right.
                (direct - columns).scan_inclusive(|p, q| p.min(q)) + columns
            });
            last.at(b.len()).cast::<u32>()
        })
    })?;

    let distance = |row: &mut Vec<u32>, (a, b): &(Vec<u8>, Vec<u8>)| {
        row.clear();
        row.extend(0..=b.len() as u32);
        for x in a {
            let (mut diagonal, mut left) = (row[0], row[0] + 1);
            row[0] = left;
            for (cell, y) in row[1..].iter_mut().zip(b) {
                left = (diagonal + u32::from(x != y)).min(*cell + 1).min(left + 1);
                diagonal = std::mem::replace(cell, left);
            }
        }
        row[b.len()]
    };
    let array = PArray::from(pairs.clone());
    race(|| program.run(&array), || pairs.par_iter().map_init(Vec::new, distance).collect())
}
