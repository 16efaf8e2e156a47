//! A file as lines of text.
//!
//! A *record* is a line that is neither blank nor a comment. A reader takes the first few lines one at a time, and
//! hands the rest to [`Text::parse`]. That cuts the stream into *blocks* of whole lines, so that one thread reads and
//! decompresses while the others parse. Where blocks end depends on the text alone, and so do results and errors.

use super::cursor::Cursor;
use crate::{Error, ErrorKind, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{fs::File, iter, mem, path::Path, sync::mpsc};

/// Small enough for a block and what is parsed from it to stay in a core's own cache.
const BLOCK_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 1 << 30;

/// An error in a file's text, still without the file and the line.
#[cold]
pub fn malformed(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Parse, cause)
}

/// A part of a file, short and printable, for a message.
pub fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let start = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    let printable = start.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'");
    format!("`{printable}{}`", if text.len() > SHOWN { "..." } else { "" })
}

/// A line that is not blank, from its first visible character.
pub struct Line {
    pub number: usize,
    pub text: Vec<u8>,
}

impl Line {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.text)
    }
}

/// An open file.
pub struct Text<'a> {
    path: &'a Path,
    blocks: Blocks,
    /// The block that single lines are taken from, and how much of it is gone.
    block: Vec<u8>,
    taken: usize,
    /// How many lines have been read.
    lines: usize,
    /// A (record, line) pair for each parsed record that starts a block or follows a skipped line.
    landmarks: Vec<(usize, usize)>,
    records: usize,
}

impl<'a> Text<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let stream = decode(path).map_err(|error| in_file(path, unreadable(error)))?;
        let blocks = Blocks { stream, partial_line: Vec::new(), ended: false };
        let mut text = Self { path, blocks, block: Vec::new(), taken: 0, lines: 0, landmarks: Vec::new(), records: 0 };
        // An empty file is what a failed download or export leaves, so no format takes it for no data.
        let first = text.blocks.next().unwrap_or_else(|| Err(malformed("the file is empty")));
        text.block = first.map_err(|error| text.at_line(1, error))?;
        Ok(text)
    }

    /// The next line that is not blank. It may be a comment.
    pub fn next_line(&mut self) -> Result<Option<Line>> {
        loop {
            if self.taken == self.block.len() {
                let Some(block) = self.blocks.next() else { return Ok(None) };
                self.block = block.map_err(|error| self.at_line(self.lines + 1, error))?;
                self.taken = 0;
            }
            let mut cursor = Cursor::new(&self.block[self.taken..]);
            let text = cursor.rest_of_line();
            cursor.next_line();
            self.taken = self.block.len() - cursor.rest().len();
            self.lines += 1;
            if !text.is_empty() {
                return Ok(Some(Line { number: self.lines, text: text.to_vec() }));
            }
        }
    }

    pub fn next_record(&mut self) -> Result<Option<Line>> {
        while let Some(line) = self.next_line()? {
            if line.cursor().at_record() {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Parses every remaining record, and gives one result per block, in order.
    ///
    /// `record` adds a record to its block's state. `finish` sees that state while it is still in cache.
    pub fn parse<S: Default, R: Send>(
        &mut self,
        record: impl Fn(&mut S, &mut Cursor) -> Result<()> + Sync,
        finish: impl Fn(S) -> R + Sync,
    ) -> Result<Vec<R>> {
        let first = self.block.split_off(self.taken);
        let (failed, backlog, (sender, receiver)) = (AtomicBool::new(false), AtomicUsize::new(0), mpsc::channel());
        let parse_block = &|position: usize, block: Result<Vec<u8>>| {
            let mut tally = Tally::default();
            let state = block.and_then(|block| tally.parse(&block, &record));
            failed.fetch_or(state.is_err(), Relaxed);
            sender.send((position, tally, state.map(&finish))).expect("the receiver outlives the scope");
            backlog.fetch_sub(1, Relaxed);
        };
        // Blocks are handed out in order, so all those before a failed one are still parsed.
        let blocks = iter::once(Ok(first)).chain(&mut self.blocks).take_while(|_| !failed.load(Relaxed));
        // One thread does all the reading: a decompressor has megabytes of state, which are slow to move between cores.
        rayon::scope(|scope| {
            for (position, block) in blocks.enumerate() {
                match backlog.fetch_add(1, Relaxed) < 2 * rayon::current_num_threads() {
                    true => scope.spawn(move |_| parse_block(position, block)),
                    false => parse_block(position, block),
                }
            }
        });
        let mut parsed: Vec<_> = receiver.try_iter().collect();
        parsed.sort_unstable_by_key(|block| block.0);

        let add = |(_, tally, result): (usize, Tally, Result<R>)| {
            self.landmarks.extend(tally.landmarks.iter().map(|at| (self.records + at.0, self.lines + at.1)));
            self.records += tally.records;
            self.lines += tally.lines;
            result.map_err(|error| self.at_line(self.lines + 1, error))
        };
        parsed.into_iter().map(add).collect()
    }

    /// How many records [`Text::parse`] met.
    pub fn records(&self) -> usize {
        self.records
    }

    /// Names the file, and the line of one of the records that [`Text::parse`] met.
    pub fn at_record(&self, record: usize, error: Error) -> Error {
        let (first, line) = self.landmarks[self.landmarks.partition_point(|at| at.0 <= record) - 1];
        self.at_line(line + record - first, error)
    }

    /// Names the file and the last line that was read.
    pub fn at_last_line(&self, error: Error) -> Error {
        self.at_line(self.lines.max(1), error)
    }

    /// Names the file and a line, counted from 1.
    pub fn at_line(&self, line: usize, error: Error) -> Error {
        Error::new(error.kind(), format!("{}, line {line}: {}", self.path.display(), error.message()))
    }

    /// Names the file, for a fault that belongs to no one line.
    pub fn in_file(&self, error: Error) -> Error {
        in_file(self.path, error)
    }
}

fn in_file(path: &Path, error: Error) -> Error {
    Error::new(error.kind(), format!("{}: {}", path.display(), error.message()))
}

fn unreadable(error: io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::UnexpectedEof => "the compressed stream is cut short".to_owned(),
        _ => error.to_string(),
    };
    Error::new(ErrorKind::Io, format!("cannot be read: {cause}"))
}

/// The file's contents, decompressed, without a byte-order mark, and transcoded if that mark says UTF-16.
fn decode(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let (mut file, mut magic) = (File::open(path)?, Vec::new());
    file.by_ref().take(5).read_to_end(&mut magic)?;
    // niffler refuses fewer than five bytes, and takes any text that starts with "BZ" for bzip2's "BZh".
    let plain = magic.len() < 5 || magic.starts_with(b"BZ") && magic[2] != b'h';
    let raw: Box<dyn Read + Send> = Box::new(io::Cursor::new(magic).chain(file));
    let bytes = match plain {
        true => raw,
        false => niffler::send::get_reader(raw).map(|(bytes, _)| bytes).map_err(|error| match error {
            niffler::Error::IOError(error) => error,
            _ => io::Error::other("its compression is not gzip, bzip2 or zstd"),
        })?,
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

/// A stream cut into blocks of whole lines. None is empty, and none follows an error.
struct Blocks {
    stream: Box<dyn Read + Send>,
    partial_line: Vec<u8>,
    ended: bool,
}

impl Blocks {
    fn read(&mut self) -> Result<Vec<u8>> {
        let mut block = mem::take(&mut self.partial_line);
        while block.len() <= MAX_LINE_BYTES {
            let searched = block.len().saturating_sub(1);
            block.reserve(BLOCK_BYTES);
            if self.stream.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block).map_err(unreadable)? < BLOCK_BYTES
            {
                self.ended = true;
                return Ok(block);
            }
            // A final `\r` may be half of a `\r\n`.
            let fresh = &block[searched..];
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', fresh.strip_suffix(b"\r").unwrap_or(fresh)) {
                self.partial_line = block.split_off(searched + end + 1);
                return Ok(block);
            }
        }
        Err(Error::new(ErrorKind::Limit, format!("the line is longer than the limit of {MAX_LINE_BYTES} bytes")))
    }
}

impl Iterator for Blocks {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let block = (!self.ended).then(|| self.read())?;
        self.ended |= block.is_err();
        Some(block).filter(|block| !block.as_ref().is_ok_and(Vec::is_empty))
    }
}

/// The counts of [`Text`] for one block, up to its first error.
#[derive(Default)]
struct Tally {
    lines: usize,
    records: usize,
    landmarks: Vec<(usize, usize)>,
}

impl Tally {
    fn parse<S: Default>(&mut self, block: &[u8], record: impl Fn(&mut S, &mut Cursor) -> Result<()>) -> Result<S> {
        let (mut state, mut cursor, mut follows_record) = (S::default(), Cursor::new(block), false);
        while !cursor.rest().is_empty() {
            let is_record = cursor.at_record();
            if is_record {
                if !follows_record {
                    self.landmarks.push((self.records, self.lines + 1));
                }
                record(&mut state, &mut cursor)?;
                self.records += 1;
            }
            follows_record = is_record;
            cursor.next_line();
            self.lines += 1;
        }
        Ok(state)
    }
}
