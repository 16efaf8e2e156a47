//! Compressed rows, checked once so that loops over them need no bounds checks, and cut into tasks of equal work.

use bytemuck::Pod;
use flatwork_bench_bridge::{Request, Result};
use std::ops::Range;

/// Enough for stealing to even out the threads, and few enough to cost nothing.
const TASKS_PER_THREAD: usize = 8;
const LEAST_WORK_PER_TASK: usize = 4096;

#[derive(Clone, Copy)]
pub struct Rows<T: 'static> {
    offsets: &'static [u32],
    elements: &'static [T],
}

impl<T: Pod> Rows<T> {
    /// The request's array `name`, cut at its `offsets`.
    pub fn new(request: &Request, name: &str) -> Result<Self> {
        Self::cut_at(request, "offsets", name)
    }

    pub fn cut_at(request: &Request, offsets: &str, name: &str) -> Result<Self> {
        let (offsets, elements) = (request.array::<u32>(offsets)?, request.array(name)?);
        let valid = offsets.is_sorted() && offsets.last().is_some_and(|&end| end as usize == elements.len());
        valid.then_some(Self { offsets, elements }).ok_or(format!("the offsets do not fit {name}").into())
    }

    pub fn offsets(self) -> &'static [u32] {
        self.offsets
    }

    pub fn elements(self) -> &'static [T] {
        self.elements
    }

    pub fn count(self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of elements before `row`.
    pub fn start(self, row: usize) -> usize {
        self.offsets[row] as usize
    }

    pub fn row(self, row: usize) -> &'static [T] {
        &self.elements[self.start(row)..self.start(row + 1)]
    }

    #[inline(always)]
    pub fn iter(self, rows: Range<usize>) -> impl Iterator<Item = &'static [T]> {
        self.offsets[rows.start..=rows.end].windows(2).map(move |ends| {
            // SAFETY: `new` checked that the offsets rise to the number of elements.
            unsafe { self.elements.get_unchecked(ends[0] as usize..ends[1] as usize) }
        })
    }

    /// The rows at which tasks start, and the last one ends. A serial variant has one task.
    pub fn cuts(self, request: &Request) -> Vec<usize> {
        cuts(self.offsets, request)
    }
}

fn cuts(offsets: &[u32], request: &Request) -> Vec<usize> {
    let (count, start) = (offsets.len() - 1, |row: usize| offsets[row] as usize);
    let work = count + start(count);
    let tasks = if request.asks_for("parallel") { TASKS_PER_THREAD * rayon::current_num_threads() } else { 1 };
    let share = work.div_ceil(tasks).max(LEAST_WORK_PER_TASK);
    let (mut cuts, mut next) = (vec![0], share);
    for row in 1..count {
        // A row that is a task's worth by itself starts one.
        if row + start(row) >= next || start(row + 1) - start(row) >= share {
            cuts.push(row);
            next = row + start(row) + share;
        }
    }
    cuts.push(count);
    cuts
}

impl Rows<u32> {
    /// As `new`, and also checks that every element is less than `limit`.
    pub fn indices(request: &Request, name: &str, limit: usize) -> Result<Self> {
        let rows = Self::new(request, name)?;
        let highest = rows.elements.iter().fold(0, |highest, &index| index.max(highest));
        ((highest as usize) < limit).then_some(rows).ok_or(format!("{name} holds an index out of bounds").into())
    }

    /// For each of `columns` indices, `entry` of the row and the position of each element that is that index.
    pub fn transpose<T: Copy + Default>(self, columns: usize, entry: impl Fn(u32, usize) -> T) -> Columns<T> {
        let mut offsets = vec![0; columns + 1];
        self.elements.iter().for_each(|&column| offsets[column as usize + 1] += 1);
        (0..columns).for_each(|column| offsets[column + 1] += offsets[column]);
        let (mut next, mut entries) = (offsets.clone(), vec![T::default(); self.elements.len()]);
        for row in 0..self.count() {
            for position in self.start(row)..self.start(row + 1) {
                let place = &mut next[self.elements[position] as usize];
                entries[*place as usize] = entry(row as u32, position);
                *place += 1;
            }
        }
        Columns { offsets, entries }
    }
}

/// The transpose of rows of indices.
pub struct Columns<T> {
    pub offsets: Vec<u32>,
    pub entries: Vec<T>,
}

impl<T> Columns<T> {
    #[inline(always)]
    pub fn column(&self, column: usize) -> &[T] {
        &self.entries[self.offsets[column] as usize..self.offsets[column + 1] as usize]
    }

    #[inline(always)]
    pub fn iter(&self, columns: Range<usize>) -> impl Iterator<Item = &[T]> {
        columns.map(|column| self.column(column))
    }

    /// As [`Rows::cuts`].
    pub fn cuts(&self, request: &Request) -> Vec<usize> {
        cuts(&self.offsets, request)
    }
}

/// The rows of each task, with its part of `out`, which starts at the first one's `position`.
pub fn parts<'a, T>(
    cuts: &[usize],
    mut out: &'a mut [T],
    position: impl Fn(usize) -> usize,
) -> Vec<(Range<usize>, &'a mut [T])> {
    let part = |ends: &[usize]| (ends[0]..ends[1], out.split_off_mut(..position(ends[1]) - position(ends[0])).unwrap());
    cuts.windows(2).map(part).collect()
}

/// Cuts `0..count` evenly, for each thread. A serial variant has one task.
pub fn cut_by_thread(count: usize, request: &Request) -> Vec<usize> {
    let tasks = if request.asks_for("parallel") { rayon::current_num_threads() } else { 1 };
    (0..=tasks).map(|task| count * task / tasks).collect()
}

/// Runs `task` between each two `cuts`, on the part of `out` that starts at the first one's `position`, and adds up
/// what the tasks return. A single task stays on the calling thread.
pub fn in_tasks<T: Send>(
    cuts: &[usize],
    out: &mut [T],
    position: &(impl Fn(usize) -> usize + Sync),
    task: &(impl Fn(Range<usize>, &mut [T]) -> f64 + Sync),
) -> f64 {
    if let &[first, end] = cuts {
        return task(first..end, out);
    }
    let middle = cuts.len() / 2;
    let (left, right) = out.split_at_mut(position(cuts[middle]) - position(cuts[0]));
    let (left, right) = rayon::join(
        || in_tasks(&cuts[..=middle], left, position, task),
        || in_tasks(&cuts[middle..], right, position, task),
    );
    left + right
}
