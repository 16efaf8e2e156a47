//! Writers of the text formats. Each checks first that the file will read back, and replaces an old file only when the
//! new one is whole.

mod edge_list;
mod matrices;

pub use edge_list::write_edge_list;
pub use matrices::{write_matrix_market, write_svmlight};

use super::replace;
use crate::{Error, ErrorKind, Result};
use niffler::{Format, Level};
use rayon::prelude::*;
use std::io::{self, Write};
use std::{ops::Range, path::Path};

/// So many rows and entries make a block, which one thread formats and compresses.
const BLOCK: usize = 1 << 16;

/// Writes `head`, and then what `row` makes of each row and the range of its entries.
fn write_rows(
    path: &Path,
    head: &str,
    offsets: &[usize],
    row: impl Fn(&mut Vec<u8>, usize, Range<usize>) -> io::Result<()> + Sync,
) -> Result<()> {
    let (format, level) = compression(path).map_err(|error| unwritable(path, error))?;
    let (rows, mut cuts) = (offsets.len() - 1, vec![0]);
    for end in 1..rows {
        let start = cuts[cuts.len() - 1];
        cuts.extend((end - start + offsets[end] - offsets[start] >= BLOCK).then_some(end));
    }
    cuts.push(rows);
    // Each block is a whole member of the compressed stream.
    let encode = |cut: &[usize]| {
        let (mut text, mut member) = (Vec::from(if cut[0] == 0 { head } else { "" }), Vec::new());
        (cut[0]..cut[1]).try_for_each(|index| row(&mut text, index, offsets[index]..offsets[index + 1]))?;
        niffler::get_writer(Box::new(&mut member), format, level).map_err(io::Error::other)?.write_all(&text)?;
        Ok(member)
    };
    let blocks: Vec<_> = cuts.windows(2).collect();
    replace(path, |file| {
        blocks.chunks(4 * rayon::current_num_threads()).try_for_each(|batch| {
            let members: io::Result<Vec<_>> = batch.par_iter().map(|cut| encode(cut)).collect();
            members?.iter().try_for_each(|member| file.write_all(member))
        })
    })
}

/// What the file's name asks for, at the usual level of each format.
fn compression(path: &Path) -> Result<(Format, Level)> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("gz") => Ok((Format::Gzip, Level::Six)),
        Some("bz2") => Ok((Format::Bzip, Level::Nine)),
        Some("zst" | "zstd") => Ok((Format::Zstd, Level::Three)),
        Some("xz" | "lzma" | "lz4" | "zip" | "7z") => {
            Err(Error::new(ErrorKind::Limit, "the compression must be that of `.gz`, `.bz2` or `.zst`"))
        }
        _ => Ok((Format::No, Level::One)),
    }
}

/// Names the file that was refused.
fn unwritable(path: &Path, error: Error) -> Error {
    let message = format!("{}: cannot be written: {}", path.display(), error.message());
    Error::new(error.kind(), message).in_row(error.row().to_vec())
}

/// An error for the first of `indices`, which `offsets` cuts into rows, that is not below `count`.
fn check_indices(offsets: &[usize], indices: &[u32], count: usize, noun: &str) -> Result<()> {
    let Some(entry) = indices.iter().position(|&index| index as usize >= count) else { return Ok(()) };
    let error =
        Error::new(ErrorKind::OutOfBounds, format!("{noun} {} is out of bounds for {count} {noun}s", indices[entry]));
    Err(error.inside(offsets.partition_point(|&start| start <= entry) - 1))
}

/// An error unless there are as many of `noun` as there are rows.
fn check_count(count: usize, noun: &str, rows: usize) -> Result<()> {
    match count == rows {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Shape, format!("there are {count} {noun} for {rows} rows"))),
    }
}
