//! The ids of a table: one as it is written, and all of them once they are numbered.

use super::cursor::Cursor;
use super::{number, text::quoted};
use crate::{Error, ErrorKind, Result};
use std::sync::{Arc, OnceLock};
use std::{collections::HashSet, fmt, io::Write, ops::Range};

/// A file's names, numbered from 0: in numeric order if all are integers, otherwise in order of appearance.
///
/// If all are integers, `7`, `007` and `7.0` are one id, named as it first appears. It is cheap to clone.
#[derive(Clone)]
pub struct Ids(Arc<Spelling>);

enum Spelling {
    /// Sorted, and written out only when a name is asked for.
    Plain {
        values: Vec<u64>,
        names: OnceLock<Names>,
    },
    /// Sorted by value.
    Integers(Names),
    Names {
        names: Names,
        alphabetical: OnceLock<Vec<u32>>,
    },
}

impl Ids {
    /// The integers from 0 to `count - 1`, for a graph of your own.
    ///
    /// ```
    /// assert_eq!(flatwork::io::Ids::numbered(3).name(2), "2");
    /// ```
    pub fn numbered(count: u32) -> Self {
        Self::plain((0..count.into()).collect())
    }

    /// These names, numbered in their order. It is an error if one comes twice, or if there are more than 2³² − 1.
    ///
    /// ```
    /// assert_eq!(flatwork::io::Ids::from_names(["Oslo", "Lima"])?.index("Lima"), Some(1));
    /// # Ok::<(), flatwork::Error>(())
    /// ```
    pub fn from_names(names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let (names, mut seen) = (Vec::from_iter(names), HashSet::new());
        if u32::try_from(names.len()).is_err() {
            return Err(Error::new(ErrorKind::Limit, format!("{} ids are more than a `u32` can number", names.len())));
        }
        match names.iter().map(AsRef::as_ref).find(|&name| !seen.insert(name)) {
            Some(name) => {
                Err(Error::new(ErrorKind::Shape, format!("the id {} is given twice", quoted(name.as_bytes()))))
            }
            None => Ok(Self::names(&Vec::from_iter(names.iter().map(|name| Id::Name(name.as_ref().as_bytes()))))),
        }
    }

    pub(super) fn plain(values: Vec<u64>) -> Self {
        Self(Arc::new(Spelling::Plain { values, names: OnceLock::new() }))
    }

    pub(super) fn integers(ids: &[Id]) -> Self {
        Self(Arc::new(Spelling::Integers(Names::new(ids.iter().copied()))))
    }

    pub(super) fn names(ids: &[Id]) -> Self {
        Self(Arc::new(Spelling::Names { names: Names::new(ids.iter().copied()), alphabetical: OnceLock::new() }))
    }

    /// The number of distinct ids.
    pub fn len(&self) -> usize {
        match &*self.0 {
            Spelling::Plain { values, .. } => values.len(),
            Spelling::Integers(names) | Spelling::Names { names, .. } => names.spans.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of the id that the file calls `name`, in O(log n). The first search among names sorts them.
    pub fn index(&self, name: &str) -> Option<u32> {
        let found = match &*self.0 {
            Spelling::Plain { values, .. } => values.binary_search(&integer(name)?.try_into().ok()?),
            Spelling::Integers(Names { text, spans }) => {
                spans.binary_search_by_key(&integer(name), |span| integer(&text[span.clone()]))
            }
            Spelling::Names { alphabetical, .. } => {
                let sorted = alphabetical.get_or_init(|| {
                    let mut indices: Vec<_> = (0..self.len() as u32).collect();
                    indices.sort_unstable_by_key(|&index| self.name(index));
                    indices
                });
                sorted.binary_search_by_key(&name, |&index| self.name(index)).map(|at| sorted[at] as usize)
            }
        };
        found.ok().map(|index| index as u32)
    }

    /// What the file calls the id numbered `index`.
    ///
    /// # Panics
    /// Out of bounds, as a slice does.
    pub fn name(&self, index: u32) -> &str {
        let Names { text, spans } = match &*self.0 {
            Spelling::Plain { values, names } => {
                names.get_or_init(|| Names::new(values.iter().copied().map(Id::Plain)))
            }
            Spelling::Integers(names) | Spelling::Names { names, .. } => names,
        };
        &text[spans[index as usize].clone()]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len() as u32).map(|index| self.name(index))
    }
}

impl PartialEq for Ids {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Ids {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// Strings, end to end.
struct Names {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Names {
    fn new<'a>(ids: impl Iterator<Item = Id<'a>>) -> Self {
        let mut text = Vec::new();
        let append = |id| {
            let start = text.len();
            match id {
                Id::Plain(value) => write!(text, "{value}").expect("a Vec takes any text"),
                Id::Name(name) => text.extend_from_slice(name),
            }
            start..text.len()
        };
        let spans = ids.map(append).collect();
        Self { text: String::from_utf8(text).expect("names were checked as they were read"), spans }
    }
}

/// The value of an id that is an integer.
pub fn integer(name: &str) -> Option<i128> {
    // A spreadsheet rounds ids of twelve digits or more to the likes of `1.23457E+11`; a hash may look like `12e4`.
    let is_exact = |n: &i128| !name.contains(['e', 'E']) || name.contains('+') && n.abs() < 100_000_000_000;
    number::integer(name.as_bytes()).filter(|n| is_exact(n) && !name.contains(['d', 'D']))
}

/// An id as it is written.
#[derive(Clone, Copy)]
pub enum Id<'a> {
    /// Bare digits with no leading zero, so that the value gives the text back.
    Plain(u64),
    /// Anything else, in UTF-8.
    Name(&'a [u8]),
}

impl<'a> Id<'a> {
    pub fn new(name: &'a [u8]) -> Self {
        let mut cursor = Cursor::new(name);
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

    pub fn integer(self) -> Option<i128> {
        match self {
            Self::Plain(value) => Some(value.into()),
            Self::Name(name) => integer(str::from_utf8(name).ok()?),
        }
    }
}
