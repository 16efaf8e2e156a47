//! Runs [`Members`]. Neighbouring lanes mostly search one set, which is then marked in a table, a byte for each number.

use super::sizes;
use crate::kernel::code::{Members, Reg, Slice};
use crate::kernel::{Frame, Launch};
use flatwork_segmented::simd::prefetch;
use std::cell::RefCell;

/// The most bytes in a thread's table. A set with greater numbers is searched.
const MAX_MARKS: usize = 1 << 24;
/// Marking this many numbers takes about as long as one search.
const MARKS_PER_SEARCH: usize = 8;
/// How many lanes ahead to ask for the first keys, and for how many of those.
const LANES_AHEAD: usize = 8;
const KEYS_AHEAD: usize = 16;

thread_local! {
    static MARKS: RefCell<Marks> = const { RefCell::new(Marks { table: Vec::new(), set: Vec::new() }) };
}

/// `table` is one at the numbers of `set`, and zero elsewhere.
struct Marks {
    table: Vec<u8>,
    set: Vec<u32>,
}

impl Marks {
    /// Marks `set` in place of the last, if a binary search would find just its numbers, and they fit.
    fn replace(&mut self, set: &[u32]) -> bool {
        self.set.drain(..).for_each(|number| self.table[number as usize] = 0);
        self.set.extend_from_slice(set);
        let len = self.set.last().map_or(0, |&last| last as usize + 1);
        if len > MAX_MARKS || !self.set.is_sorted() {
            self.set.clear();
            return false;
        }
        if self.table.len() < len {
            self.table.resize(len.next_power_of_two(), 0);
        }
        self.set.iter().for_each(|&number| self.table[number as usize] = 1);
        true
    }

    fn count(&self, keys: &[u32]) -> u64 {
        keys.iter().map(|&key| u64::from(self.table.get(key as usize).copied().unwrap_or(0))).sum()
    }
}

/// The steps of the language's `binary_search`, so that it gives the same on a set that is not sorted.
fn is_found(set: &[u32], key: u32) -> bool {
    let (mut low, mut span) = (0, set.len());
    while span > 0 {
        let middle = low + span - span / 2;
        (low, span) = (std::hint::select_unpredictable(set[middle - 1] < key, middle, low), span / 2);
    }
    set.get(low) == Some(&key)
}

/// A [`Slice`] of each lane.
struct Slices<'a> {
    numbers: &'a [u32],
    starts: &'a [usize],
    lens: &'a [usize],
}

impl<'a> Slices<'a> {
    fn bounds(&self, lane: usize) -> (usize, usize) {
        (self.starts[lane], self.lens[lane])
    }

    fn get(&self, lane: usize) -> Option<&'a [u32]> {
        if self.lens[lane] == 0 { Some(&[]) } else { self.numbers.get(self.starts[lane]..)?.get(..self.lens[lane]) }
    }
}

impl Launch<'_> {
    /// It leaves the keys of a long row to the nest, which shares them among threads.
    pub(super) fn members(&self, members: &Members, out: Reg, frame: &mut Frame, lanes: usize) -> Option<()> {
        members.registers().into_iter().for_each(|reg| frame.make_dense(self.cpu.isa, reg, lanes));
        frame.write(out, |frame, out| {
            let [keys, sets] = [members.keys, members.set].map(|Slice { buffer, start, len }| Slices {
                numbers: self.data[buffer].buffer().as_slice(),
                starts: sizes(frame, start, lanes),
                lens: sizes(frame, len, lanes),
            });
            keys.lens.iter().all(|&len| len <= self.cpu.max_tile).then_some(())?;
            MARKS.with_borrow_mut(|marks| count_members(marks, &keys, &sets, bytemuck::cast_slice_mut(out)))?;
            self.count(keys.lens.iter().sum());
            Some(())
        })
    }
}

fn count_members(marks: &mut Marks, keys: &Slices, sets: &Slices, counts: &mut [u64]) -> Option<()> {
    let (mut first, lanes) = (0, keys.lens.len());
    while first < lanes {
        let end = (first..lanes).find(|&lane| sets.bounds(lane) != sets.bounds(first)).unwrap_or(lanes);
        let (set, searches) = (sets.get(first)?, keys.lens[first..end].iter().sum::<usize>());
        let is_marked = set.len() < MARKS_PER_SEARCH * searches && marks.replace(set);
        for (lane, count) in (first..end).zip(&mut counts[first..end]) {
            if let Some(later) = keys.starts.get(lane + LANES_AHEAD).and_then(|&start| keys.numbers.get(start..)) {
                later.first_chunk::<KEYS_AHEAD>().inspect(|&later| prefetch(later));
            }
            let keys = keys.get(lane)?;
            *count = if is_marked {
                marks.count(keys)
            } else {
                keys.iter().filter(|&&key| is_found(set, key)).count() as u64
            };
        }
        first = end;
    }
    Some(())
}

impl Members {
    pub(in crate::kernel) fn registers(&self) -> [Reg; 4] {
        [self.keys.start, self.keys.len, self.set.start, self.set.len]
    }
}
