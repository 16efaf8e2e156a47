//! The one error type of flatwork.

use std::{fmt, panic::Location};

/// A result whose error is, by default, flatwork's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, with the values, the line of the user's code and the row.
///
/// `Debug` prints what `Display` does, because `?` in `main` prints `Debug`.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    site: Option<Site>,
    row: Vec<usize>,
}

/// The line of the user's code that staged an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// In Rust.
    Rust(&'static Location<'static>),
    /// In another language: the file, and the line.
    Foreign(&'static (String, u32)),
}

impl From<&'static Location<'static>> for Site {
    fn from(location: &'static Location<'static>) -> Self {
        Self::Rust(location)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rust(location) => location.fmt(f),
            Self::Foreign((file, line)) => write!(f, "{file}:{line}"),
        }
    }
}

/// The class of an [`Error`]. All but `Limit`, `Device` and `Interrupted` are mistakes in the program or its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An index or a slice outside its array.
    OutOfBounds,
    /// Lengths or offsets that do not agree.
    Shape,
    /// Integer overflow, division by zero, or a cast that cannot hold its value.
    Arithmetic,
    /// A failed `ensure` or `unwrap`.
    Assertion,
    /// An iteration that met NaN or ran out of rounds.
    NotConverged,
    /// A misuse of handles, found while compiling.
    Staging,
    /// A file that breaks its format.
    Parse,
    /// A file that cannot be read or written.
    Io,
    /// A device, or threads, that cannot be had.
    Device,
    /// A valid request that is beyond flatwork or the machine.
    Limit,
    /// A run that its caller stopped.
    Interrupted,
}

impl Error {
    /// An error with no location and no row.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), site: None, row: Vec::new() }))
    }

    /// Names the line of the user's code.
    pub fn at(mut self, site: impl Into<Site>) -> Self {
        self.0.site = Some(site.into());
        self
    }

    /// Adds the position in one more enclosing map, outside those already named.
    pub fn inside(mut self, position: usize) -> Self {
        self.0.row.insert(0, position);
        self
    }

    /// Names another row.
    pub fn in_row(mut self, row: Vec<usize>) -> Self {
        self.0.row = row;
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the location and the row.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line of the user's code that staged the failing operation.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        if let Some(Site::Rust(location)) = self.0.site { Some(location) } else { None }
    }

    /// [`location`](Self::location), for a program that may have been staged in another language.
    #[doc(hidden)]
    pub fn site(&self) -> Option<Site> {
        self.0.site
    }

    /// The position in each enclosing map, outermost first.
    pub fn row(&self) -> &[usize] {
        &self.0.row
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())?;
        if !self.row().is_empty() {
            write!(f, ", in row {:?}", self.row())?;
        }
        self.site().map_or(Ok(()), |site| write!(f, ", at {site}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
