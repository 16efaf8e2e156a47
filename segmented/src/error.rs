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
    location: Option<&'static Location<'static>>,
    row: Vec<usize>,
}

/// The class of an [`Error`]. All but `Limit` and `Device` are mistakes in the program or its input.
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
}

impl Error {
    /// An error with no location and no row.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), location: None, row: Vec::new() }))
    }

    /// Names the line of the user's code.
    pub fn at(mut self, location: &'static Location<'static>) -> Self {
        self.0.location = Some(location);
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
        self.0.location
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
        self.location().map_or(Ok(()), |location| write!(f, ", at {location}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
