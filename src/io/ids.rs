//! The ids of a table, and how they come to be numbered from 0.

use super::cursor::Cursor;
use super::number;
use super::rows::zeros;
use crate::{Error, ErrorKind, Result};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::{self, Display, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// A file's names, numbered from 0: in numeric order if all are integers, otherwise in order of appearance.
///
/// If all are integers, `7`, `007` and `7.0` are one id, named as it first appears. It is cheap to clone.
#[derive(Clone)]
pub struct Ids {
    names: Arc<Names>,
    are_integers: bool,
    /// The indices in the order of their names, sorted on the first search among names.
    alphabetical: Arc<OnceLock<Vec<u32>>>,
}

impl Ids {
    fn new(names: impl IntoIterator<Item: Display>, are_integers: bool) -> Self {
        let mut all = Names::default();
        names.into_iter().for_each(|name| all.push(name));
        Self { names: Arc::new(all), are_integers, alphabetical: Arc::default() }
    }

    /// The number of distinct ids.
    pub fn len(&self) -> usize {
        self.names.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of the id that the file calls `name`, in O(log n) once the first call has sorted the names.
    pub fn index(&self, name: &str) -> Option<u32> {
        let sorted = self.alphabetical.get_or_init(|| {
            let mut indices: Vec<u32> = (0..self.len() as u32).collect();
            if !self.are_integers {
                indices.sort_unstable_by_key(|&index| self.name(index));
            }
            indices
        });
        let found = match self.are_integers {
            true => sorted.binary_search_by_key(&integer(name), |&index| integer(self.name(index))),
            false => sorted.binary_search_by_key(&name, |&index| self.name(index)),
        };
        found.ok().map(|position| sorted[position])
    }

    /// What the file calls the id numbered `index`.
    ///
    /// # Panics
    /// Out of bounds, as a slice does.
    pub fn name(&self, index: u32) -> &str {
        self.names.get(index as usize)
    }
}

impl PartialEq for Ids {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl fmt::Debug for Ids {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries((0..self.len()).map(|index| self.names.get(index))).finish()
    }
}

/// Strings, end to end.
#[derive(Default, PartialEq)]
struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    fn push(&mut self, name: impl Display) {
        write!(self.text, "{name}").expect("a String takes any text");
        self.ends.push(self.text.len());
    }

    fn get(&self, index: usize) -> &str {
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

/// The value of an id that is an integer.
pub fn integer(name: &str) -> Option<i128> {
    // A spreadsheet rounds ids of twelve digits or more to the likes of `1.23457E+11`; a hash may look like `12e4`.
    let is_exact = |n: &i128| !name.contains(['e', 'E']) || name.contains('+') && n.abs() < 100_000_000_000;
    number::integer(name.as_bytes()).filter(|n| is_exact(n) && !name.contains(['d', 'D']))
}

/// An id as it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Id<'a> {
    /// Bare digits with no leading zero, so that the value gives the text back.
    Plain(u64),
    Name(&'a str),
}

impl<'a> Id<'a> {
    pub fn new(name: &'a str) -> Self {
        let mut cursor = Cursor::new(name.as_bytes());
        Id::plain(&mut cursor).filter(|_| cursor.rest().is_empty()).unwrap_or(Self::Name(name))
    }

    /// Steps over a plain id, whatever follows it.
    #[inline(always)]
    pub fn plain(cursor: &mut Cursor) -> Option<Self> {
        match cursor.rest() {
            [b'-', ..] | [b'0', b'0'..=b'9', ..] => None,
            _ => cursor.plain().map(Self::Plain),
        }
    }

    fn integer(self) -> Option<i128> {
        match self {
            Self::Plain(value) => Some(value.into()),
            Self::Name(name) => integer(name),
        }
    }
}

impl Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Plain(value) => value.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// A key below `LARGE` is a plain id itself. The others point into `Mentions::large` or `Mentions::names`, which a
/// block is too short to fill.
const LARGE: u32 = 2 << 30;
const NAME: u32 = 3 << 30;

/// The ids of one block, in order, with repeats.
#[derive(Default)]
pub struct Mentions {
    /// One key for each mention, which [`number`] replaces by the id's number.
    pub keys: Vec<u32>,
    large: Vec<u64>,
    names: Names,
}

impl Mentions {
    #[inline(always)]
    pub fn push(&mut self, id: Id) {
        self.keys.push(match id {
            Id::Plain(value) if value < LARGE.into() => value as u32,
            Id::Plain(value) => {
                self.large.push(value);
                LARGE + (self.large.len() - 1) as u32
            }
            Id::Name(name) => {
                self.names.push(name);
                NAME + (self.names.ends.len() - 1) as u32
            }
        });
    }
}

#[inline]
fn plain_value(key: u32, large: &[u64]) -> u64 {
    key.checked_sub(LARGE).map_or(key.into(), |position| large[position as usize])
}

/// Numbers the ids of all blocks together.
pub fn number(mut blocks: Vec<&mut Mentions>) -> Result<Ids> {
    if blocks.iter().any(|block| !block.names.ends.is_empty()) {
        return number_names(blocks);
    }
    let mentions: usize = blocks.iter().map(|block| block.keys.len()).sum();
    let greatest = blocks.par_iter().filter_map(|block| block.keys.iter().copied().max()).max().unwrap_or(0);
    // A table indexed by id beats hashing, as long as it is not much larger than the file.
    let values = match greatest < LARGE && greatest as usize <= 4 * mentions {
        true => number_dense(&mut blocks, greatest as usize + 1)?,
        false => number_sparse(&mut blocks)?,
    };
    Ok(Ids::new(values, true))
}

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
        blocks.par_iter_mut().for_each(|block| block.keys.iter_mut().for_each(|key| *key = numbers[*key as usize]));
    }
    Ok(values)
}

fn number_sparse(blocks: &mut [&mut Mentions]) -> Result<Vec<u64>> {
    let distinct = |blocks: &[&mut Mentions]| {
        let mut seen = FxHashSet::default();
        for Mentions { keys, large, .. } in blocks {
            keys.iter().for_each(|&key| _ = seen.insert(plain_value(key, large)));
        }
        seen
    };
    let share = blocks.len().div_ceil(rayon::current_num_threads()).max(1);
    let mut values: Vec<u64> = blocks.par_chunks(share).flat_map_iter(distinct).collect();
    values.sort_unstable();
    values.dedup();
    let numbers: FxHashMap<u64, u32> = values.iter().copied().zip(0..count(values.len())?).collect();
    blocks.par_iter_mut().for_each(|Mentions { keys, large, .. }| {
        keys.iter_mut().for_each(|key| *key = numbers[&plain_value(*key, large)]);
    });
    Ok(values)
}

fn number_names(blocks: Vec<&mut Mentions>) -> Result<Ids> {
    let (mut numbers, mut ids, mut all_keys) = (FxHashMap::default(), Vec::new(), Vec::new());
    for Mentions { keys, large, names } in blocks {
        for key in keys.iter_mut() {
            let id = match key.checked_sub(NAME) {
                Some(position) => Id::Name(names.get(position as usize)),
                None => Id::Plain(plain_value(*key, large)),
            };
            let next = count(ids.len())?;
            *key = *numbers.entry(id).or_insert(next);
            if *key == next {
                ids.push(id);
            }
        }
        all_keys.push(keys);
    }
    count(ids.len())?;
    let with_value = |(position, id): (usize, &Id)| Some((id.integer()?, position));
    let Some(mut integers) = ids.iter().enumerate().map(with_value).collect::<Option<Vec<_>>>() else {
        return Ok(Ids::new(ids, false));
    };
    // All are integers after all, though signed, padded or beyond 64 bits.
    integers.sort_unstable();
    let (mut renumbered, spellings) = (vec![0; ids.len()], integers.chunk_by(|a, b| a.0 == b.0));
    for (equal, number) in spellings.clone().zip(0..) {
        equal.iter().for_each(|&(_, position)| renumbered[position] = number);
    }
    all_keys.into_iter().flatten().for_each(|key| *key = renumbered[*key as usize]);
    Ok(Ids::new(spellings.map(|equal| ids[equal[0].1]), true))
}

fn count(ids: usize) -> Result<u32> {
    let too_many = |_| Error::new(ErrorKind::Limit, format!("there are more than {} distinct ids", u32::MAX));
    u32::try_from(ids).map_err(too_many)
}
