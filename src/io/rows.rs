//! From entries in any order to sorted, compressed rows.
//!
//! This is a counting sort in two rounds. Each block of a file is first grouped by *band*, a run of consecutive rows.
//! Each band then gathers its entries from all blocks into its own part of the result. Both rounds are parallel, work
//! within the cache, and keep the order of the file among equal entries.

use super::number;
use crate::Result;
use flatwork_segmented::{Buffer, Primitive};
use rayon::prelude::*;
use std::{iter, mem};

const MAX_BANDS: usize = 256;

/// `len` zeros, or an error if the memory cannot be had.
pub fn zeros<T: Primitive>(len: usize) -> Result<Vec<T>> {
    Ok(Buffer::zeroed(T::TYPE, len)?.into_vec())
}

/// The parts, end to end.
pub fn concatenate<T: Primitive>(parts: Vec<&[T]>) -> Result<Vec<T>> {
    let mut whole = zeros(parts.iter().map(|part| part.len()).sum())?;
    let mut rest = &mut whole[..];
    let copies: Vec<_> = parts.into_iter().map(|part| (split_front(&mut rest, part.len()), part)).collect();
    copies.into_par_iter().for_each(|(to, from)| to.copy_from_slice(from));
    Ok(whole)
}

fn split_front<'a, T>(slice: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    slice.split_off_mut(..len).expect("the parts add up to the whole")
}

#[derive(Clone, Copy, Default)]
pub struct Entry<V> {
    pub row: u32,
    pub column: u32,
    pub value: V,
}

/// The entries of one block, grouped by band.
pub struct Banded<V> {
    entries: Vec<Entry<V>>,
    ends: [usize; MAX_BANDS],
}

/// The base-2 logarithm of the number of rows in a band.
fn band_shift(rows: usize) -> u32 {
    rows.div_ceil(MAX_BANDS).next_power_of_two().ilog2()
}

/// Replaces each count by the sum of those before it.
pub fn counts_to_starts(counts: &mut [usize]) {
    counts.iter_mut().fold(0, |start, count| start + mem::replace(count, start));
}

impl<V: Copy + Default> Banded<V> {
    /// Groups entries of a matrix that has `rows` rows.
    pub fn new(rows: usize, unsorted: impl Iterator<Item = Entry<V>> + Clone) -> Self {
        let (shift, mut next) = (band_shift(rows), [0; MAX_BANDS]);
        unsorted.clone().for_each(|entry| next[(entry.row >> shift) as usize] += 1);
        let mut entries = vec![Entry::default(); next.iter().sum()];
        counts_to_starts(&mut next);
        unsorted.for_each(|entry| {
            let place = &mut next[(entry.row >> shift) as usize];
            entries[*place] = entry;
            *place += 1;
        });
        Self { entries, ends: next }
    }

    fn band(&self, band: usize) -> &[Entry<V>] {
        &self.entries[band.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[band]]
    }
}

/// Compressed sparse rows, each sorted by column.
#[derive(Default)]
pub struct Rows<V> {
    pub lengths: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Vec<V>,
}

impl<V: Copy + Default + Send + Sync> Rows<V> {
    /// Sorts the entries of all blocks. `allocate` makes room for so many values.
    pub fn sort(rows: usize, blocks: Vec<Banded<V>>, allocate: fn(usize) -> Result<Vec<V>>) -> Result<Self> {
        let total = blocks.iter().map(|block| block.entries.len()).sum();
        let mut sorted = Self { lengths: zeros(rows)?, columns: zeros(total)?, values: allocate(total)? };
        let (mut columns, mut values, shift) = (&mut sorted.columns[..], &mut sorted.values[..], band_shift(rows));
        let share = |(band, lengths)| {
            let len = blocks.iter().map(|block| block.band(band).len()).sum();
            (band, lengths, split_front(&mut columns, len), split_front(&mut values, len))
        };
        let bands: Vec<(_, &mut [usize], _, _)> =
            sorted.lengths.chunks_mut(1 << shift).enumerate().map(share).collect();
        bands.into_par_iter().with_max_len(1).for_each(|(band, next, columns, values)| {
            let entries = || blocks.iter().flat_map(|block| block.band(band));
            let within_band = |entry: &Entry<V>| entry.row as usize - (band << shift);
            entries().for_each(|entry| next[within_band(entry)] += 1);
            counts_to_starts(next);
            entries().for_each(|entry| {
                let place = &mut next[within_band(entry)];
                (columns[*place], values[*place]) = (entry.column, entry.value);
                *place += 1;
            });
            let (mut start, mut scratch) = (0, Vec::new());
            for length in next {
                let end = mem::replace(length, *length - start);
                sort_row(&mut columns[start..end], &mut values[start..end], &mut scratch);
                start = end;
            }
        });
        Ok(sorted)
    }

    /// Replaces each run of entries in one place by one entry, or gives the row and column where `merge` fails.
    pub fn merge_duplicates(&mut self, merge: impl Fn(V, V) -> Option<V>) -> Result<(), (usize, u32)> {
        let (mut read, mut written) = (0, 0);
        for (row, length) in self.lengths.iter_mut().enumerate() {
            let span = read..read + *length;
            read = span.end;
            *length = merge_row(&mut self.columns[span.clone()], &mut self.values[span.clone()], &merge)
                .map_err(|column| (row, column))?;
            if written < span.start {
                self.columns.copy_within(span.start..span.start + *length, written);
                self.values.copy_within(span.start..span.start + *length, written);
            }
            written += *length;
        }
        self.columns.truncate(written);
        self.values.truncate(written);
        Ok(())
    }
}

impl<T: Primitive> Rows<T> {
    /// Makes a row of the entries from `start` on, with duplicates added, or gives the column whose sum overflows.
    pub fn close_row(&mut self, start: usize) -> Result<(), u32> {
        let (columns, values) = (&mut self.columns[start..], &mut self.values[start..]);
        sort_row(columns, values, &mut Vec::new());
        let length = merge_row(columns, values, number::add)?;
        self.columns.truncate(start + length);
        self.values.truncate(start + length);
        self.lengths.push(length);
        Ok(())
    }
}

/// A stable sort by column.
fn sort_row<V: Copy>(columns: &mut [u32], values: &mut [V], scratch: &mut Vec<(u32, V)>) {
    if columns.is_sorted() {
        return;
    }
    if size_of::<V>() == 0 {
        return columns.sort_unstable();
    }
    scratch.extend(iter::zip(columns.iter().copied(), values.iter().copied()));
    scratch.sort_by_key(|entry| entry.0);
    iter::zip(columns, values).zip(scratch.drain(..)).for_each(|((column, value), entry)| (*column, *value) = entry);
}

/// Merges the duplicates of a sorted row towards its front. Gives its new length, or the column where `merge` fails.
fn merge_row<V: Copy>(columns: &mut [u32], values: &mut [V], merge: impl Fn(V, V) -> Option<V>) -> Result<usize, u32> {
    let Some(mut last) = columns.windows(2).position(|pair| pair[0] == pair[1]) else { return Ok(columns.len()) };
    for next in last + 1..columns.len() {
        if columns[next] == columns[last] {
            values[last] = merge(values[last], values[next]).ok_or(columns[next])?;
        } else {
            last += 1;
            (columns[last], values[last]) = (columns[next], values[next]);
        }
    }
    Ok(last + 1)
}
