//! Numbering the ids of a table from 0.
//!
//! Small integers with few gaps index a table. Any other ids are hashed, and one map of them all would miss the cache
//! on every look-up. So each block deals its ids into *shards* by their hash, and remembers only the shard of each.
//! Every shard is then numbered alone, across all blocks, in parallel. Each block then replays its deal to collect the
//! numbers, which are at last put in the order that [`Ids`] promises.

use super::ids::{Id, Ids};
use super::rows::{counts_to_starts, zeros};
use crate::{Error, ErrorKind, Result};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{mem, ops::Range};

/// There are this many shards each of small integers, large integers and names, in that order.
const SHARDS: usize = 64;
/// A key below this is a small integer itself. Any other is this plus a shard.
const DEALT: u32 = u32::MAX - 3 * SHARDS as u32;

/// The ids of one block, in order, with repeats.
#[derive(Default)]
pub struct Mentions {
    /// One key for each mention, which [`number`] replaces by the id's number.
    pub keys: Vec<u32>,
    /// Empty until an id is dealt.
    shards: Vec<Shard>,
}

/// Integers, or else names: their bytes end to end, and their lengths.
#[derive(Clone, Default)]
struct Shard {
    integers: Vec<u64>,
    bytes: Vec<u8>,
    lengths: Vec<u32>,
}

impl Shard {
    fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.lengths.iter().scan(&self.bytes[..], |rest, &length| rest.split_off(..length as usize))
    }
}

impl Mentions {
    #[inline(always)]
    pub fn push(&mut self, id: Id) {
        self.keys.push(match id {
            Id::Plain(value) if value < DEALT.into() => value as u32,
            _ => deal(&mut self.shards, id),
        });
    }
}

/// Adds an id to its shard, and gives its key.
#[inline]
fn deal(shards: &mut Vec<Shard>, id: Id) -> u32 {
    if shards.is_empty() {
        shards.resize(3 * SHARDS, Shard::default());
    }
    // Mixed once more, so that a shard's ids do not share the bits that its map looks at.
    let pick =
        |kind: usize, hash: u64| kind * SHARDS + (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize % SHARDS;
    let shard = match id {
        Id::Plain(value) => pick(usize::from(value >= DEALT.into()), value),
        Id::Name(name) => pick(2, FxBuildHasher.hash_one(name)),
    };
    let Shard { integers, bytes, lengths } = &mut shards[shard];
    match id {
        Id::Plain(value) => integers.push(value),
        Id::Name(name) => {
            bytes.extend_from_slice(name);
            lengths.push(name.len() as u32);
        }
    }
    DEALT + shard as u32
}

/// Numbers the ids of all blocks together.
pub fn number(mut blocks: Vec<&mut Mentions>) -> Result<Ids> {
    let mentions: usize = blocks.iter().map(|block| block.keys.len()).sum();
    let greatest = blocks.par_iter().filter_map(|block| block.keys.iter().copied().max()).max().unwrap_or(0);
    if greatest < DEALT && greatest as usize <= 4 * mentions {
        return number_dense(&mut blocks, greatest as usize + 1).map(Ids::plain);
    }
    blocks.par_iter_mut().for_each(|Mentions { keys, shards }| {
        keys.iter_mut().filter(|key| **key < DEALT).for_each(|key| *key = deal(shards, Id::Plain((*key).into())));
    });
    let (mut keys, shards): (Vec<_>, Vec<_>) =
        blocks.into_iter().map(|block| (&mut block.keys[..], &block.shards[..])).unzip();
    let (values, names) = number_by_shard(&mut keys, &shards)?;
    if names.is_empty() {
        let mut sorted: Vec<_> = values.into_iter().zip(0..).collect();
        sorted.par_sort_unstable_by_key(|&(value, _)| value);
        renumber(keys, &invert(sorted.iter().map(|&(_, key)| key)));
        return Ok(Ids::plain(sorted.iter().map(|&(value, _)| value).collect()));
    }

    let id = |key: u32| match (key as usize).checked_sub(values.len()) {
        Some(name) => Id::Name(names[name]),
        None => Id::Plain(values[key as usize]),
    };
    let order = order_of_appearance(&keys, values.len() + names.len());
    let Some(mut integers) = order.iter().map(|&key| Some((id(key).integer()?, key))).collect::<Option<Vec<_>>>()
    else {
        let ids = || Ids::names(&order.iter().map(|&key| id(key)).collect::<Vec<_>>());
        return Ok(rayon::join(ids, || renumber(keys, &invert(order.iter().copied()))).0);
    };
    // All are integers after all, though signed, padded or beyond 64 bits. The first spelling of each is its name.
    integers.sort_by_key(|&(value, _)| value);
    let (mut numbers, spellings) = (vec![0; order.len()], integers.chunk_by(|a, b| a.0 == b.0));
    for (equal, number) in spellings.clone().zip(0..) {
        equal.iter().for_each(|&(_, key)| numbers[key as usize] = number);
    }
    renumber(keys, &numbers);
    Ok(Ids::integers(&spellings.map(|equal| id(equal[0].1)).collect::<Vec<_>>()))
}

/// Each of the keys, which are below `distinct`, as it first appears.
fn order_of_appearance(blocks: &[&mut [u32]], distinct: usize) -> Vec<u32> {
    let (mut order, mut seen, mut count) = (vec![0; distinct + 1], vec![false; distinct], 0);
    // Whether a key is new cannot be predicted, so each is written, and then kept or not.
    blocks.iter().flat_map(|keys| keys.iter()).for_each(|&key| {
        order[count] = key;
        count += usize::from(!mem::replace(&mut seen[key as usize], true));
    });
    order.truncate(count);
    order
}

fn invert(permutation: impl ExactSizeIterator<Item = u32>) -> Vec<u32> {
    let mut inverse = vec![0; permutation.len()];
    permutation.zip(0..).for_each(|(key, position)| inverse[key as usize] = position);
    inverse
}

fn renumber(blocks: Vec<&mut [u32]>, numbers: &[u32]) {
    blocks.into_par_iter().for_each(|keys| keys.iter_mut().for_each(|key| *key = numbers[*key as usize]));
}

/// Numbers keys that are all integers below `bound`, and gives the distinct ones.
fn number_dense(blocks: &mut [&mut Mentions], bound: usize) -> Result<Vec<u64>> {
    let seen: Vec<_> = (0..bound).map(|_| AtomicBool::new(false)).collect();
    blocks.par_iter().for_each(|block| {
        // Writing only once leaves the cache line shared between the cores.
        let unseen = block.keys.iter().map(|&key| &seen[key as usize]).filter(|seen| !seen.load(Relaxed));
        unseen.for_each(|seen| seen.store(true, Relaxed));
    });
    let values: Vec<_> = (0..bound as u64).filter(|&value| seen[value as usize].load(Relaxed)).collect();
    if values.len() < bound {
        let mut numbers = zeros::<u32>(bound)?;
        values.iter().zip(0..).for_each(|(&value, number)| numbers[value as usize] = number);
        renumber(blocks.iter_mut().map(|block| &mut block.keys[..]).collect(), &numbers);
    }
    Ok(values)
}

/// Numbers keys that are all dealt, shard after shard, and gives the distinct integers and then the distinct names.
fn number_by_shard<'a>(keys: &mut [&mut [u32]], shards: &[&'a [Shard]]) -> Result<(Vec<u64>, Vec<&'a [u8]>)> {
    let (integers, mut numbered) = intern(shards, 0..2 * SHARDS, |shard| shard.integers.iter().copied());
    let (names, numbered_names) = intern(shards, 2 * SHARDS..3 * SHARDS, Shard::names);
    numbered.extend(numbered_names);
    if integers.len() + names.len() > u32::MAX as usize {
        return Err(Error::new(ErrorKind::Limit, format!("the number of ids is past the limit of {}", u32::MAX)));
    }
    let mut firsts: Vec<_> = numbered.iter().map(|shard| shard.distinct).collect();
    counts_to_starts(&mut firsts);
    keys.par_iter_mut().enumerate().for_each(|(block, keys)| {
        let mut mentions: Vec<_> = numbered.iter().map(|shard| shard.mentions[shard.starts[block]..].iter()).collect();
        for key in keys.iter_mut() {
            let shard = (*key - DEALT) as usize;
            *key = firsts[shard] as u32 + mentions[shard].next().expect("each key was dealt with an id");
        }
    });
    Ok((integers, names))
}

/// One shard, with its distinct ids numbered from 0.
struct Numbered {
    distinct: usize,
    /// The number of each mention, and where those of each block start.
    mentions: Vec<u32>,
    starts: Vec<usize>,
}

/// Numbers each of some shards alone, and gives their distinct ids end to end.
fn intern<'a, K: Copy + Eq + Hash + Send, I: Iterator<Item = K>>(
    blocks: &[&'a [Shard]],
    shards: Range<usize>,
    ids_of: impl Fn(&'a Shard) -> I + Sync,
) -> (Vec<K>, Vec<Numbered>) {
    let number_shard = |shard: usize| {
        let (mut numbers, mut ids, mut mentions, mut starts) =
            (FxHashMap::default(), Vec::new(), Vec::new(), Vec::new());
        for block in blocks {
            starts.push(mentions.len());
            let Some(part) = block.get(shard) else { continue };
            mentions.extend(ids_of(part).map(|id| {
                *numbers.entry(id).or_insert_with(|| {
                    ids.push(id);
                    (ids.len() - 1) as u32
                })
            }));
        }
        let distinct = ids.len();
        (ids, Numbered { distinct, mentions, starts })
    };
    let (ids, numbered): (Vec<_>, _) =
        shards.into_par_iter().with_max_len(1).map(number_shard).collect::<Vec<_>>().into_iter().unzip();
    (ids.concat(), numbered)
}
