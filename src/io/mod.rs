//! Readers of Matrix Market files, svmlight files, edge lists and rating tables, and writers of the first three.
//!
//! A file may be compressed with gzip, bzip2 or zstd, whatever its name. Line ends of any kind, a byte-order mark,
//! comments, blank lines, stray spaces and the case of keywords do not change the result. Anything else is an
//! [`Error`](crate::Error) with the file, the line and the cause:
//!
//! | [`ErrorKind`](crate::ErrorKind) | when |
//! |---|---|
//! | `Parse` | the text breaks its format, or a number does not fit the type that was asked for |
//! | `Io` | the file cannot be opened or read, or its compressed stream is damaged or cut short |
//! | `Limit` | a size is beyond what the reader states, or beyond memory |
//!
//! Files are parsed in parallel, on the current rayon pool. Neither the result nor the error depends on the number of
//! threads. `docs/files.md` has the rules of each format in full.

pub(crate) mod bytes;
mod cursor;
mod graph;
mod ids;
mod layout;
mod matrix;
mod matrix_market;
mod number;
mod numbering;
mod ratings;
mod replace;
mod rows;
mod separator;
mod svmlight;
mod table;
mod text;
mod write;

pub use graph::{Graph, read_edge_list, read_edge_list_with};
pub use ids::Ids;
pub use layout::Header;
pub use matrix::Matrix;
pub use matrix_market::read_matrix_market;
pub use ratings::{Ratings, read_ratings, read_ratings_with};
pub(crate) use replace::replace;
pub use svmlight::{Dataset, read_svmlight};
pub use write::{write_edge_list, write_matrix_market, write_svmlight};
