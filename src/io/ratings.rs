//! Rating tables: on each line a user, an item and a rating.

use super::ids::{Id, Ids};
use super::layout::{Header, Schema};
use super::numbering::{self, Mentions};
use super::rows::{Banded, Entry, Rows, concatenate, zeros};
use super::table::{self, Sink};
use super::{Matrix, text::Text};
use crate::{Error, ErrorKind, Num, PArray, Result};
use flatwork_segmented::{Column, Primitive};
use std::path::Path;

/// Ratings whose users and items are numbered from 0, each apart from the other.
#[derive(Clone, Debug, PartialEq)]
pub struct Ratings<T: Num> {
    /// (user, item, rating), in the order of the file. Repeats are kept.
    pub entries: PArray<(u32, u32, T)>,
    /// What the file calls each user.
    pub users: Ids,
    /// What the file calls each item.
    pub items: Ids,
    /// The leading lines that were taken for a title or a header. Comments are not among them.
    pub skipped: Vec<String>,
}

/// Reads a rating table: on each line a user, an item, a rating, and perhaps more columns, which are ignored.
///
/// Separators, titles and headers are found as in [an edge list](super::read_edge_list). A header with the usual names,
/// such as `userId`, `item` and `rating`, may put the columns in any order.
///
/// # Errors
/// As [the module](super) lists them. The limit is 2³² − 1 users, and as many items.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ratings.csv");
/// std::fs::write(&path, "userId,movieId,rating,timestamp\n7,318,4.5,964982703\n2,50,3,964981247\n")?;
/// let ratings = flatwork::io::read_ratings::<f32>(&path)?;
/// assert_eq!(ratings.entries.to_vec(), [(1, 1, 4.5), (0, 0, 3.0)]);
/// assert_eq!((ratings.users.name(1), ratings.items.index("50")), ("7", Some(0)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_ratings<T: Num>(path: impl AsRef<Path>) -> Result<Ratings<T>> {
    read(path.as_ref(), None)
}

/// Reads a rating table as [`read_ratings`] does, but is told whether there is a header, so a column of ids may mix
/// numbers and names.
///
/// ```
/// use flatwork::io::{Header, read_ratings_with};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("books.csv");
/// std::fs::write(&path, "ana;0155061224;5\nana;034545104X;8\nli;0155061224;7\n")?;
/// let ratings = read_ratings_with::<u8>(&path, Header::Absent)?;
/// assert_eq!(ratings.entries.to_vec(), [(0, 0, 5), (0, 1, 8), (1, 0, 7)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_ratings_with<T: Num>(path: impl AsRef<Path>, header: Header) -> Result<Ratings<T>> {
    read(path.as_ref(), Some(header))
}

fn read<T: Num>(path: &Path, header: Option<Header>) -> Result<Ratings<T>> {
    let mut text = Text::open(path)?;
    let (layout, mut blocks) = table::read::<Block<T>>(&mut text, header)?;
    let assemble = || {
        let (users, user_column) = number(blocks.iter_mut().map(|block| &mut block.users).collect())?;
        let (items, item_column) = number(blocks.iter_mut().map(|block| &mut block.items).collect())?;
        let ratings = PArray::from(concatenate(blocks.iter().map(|block| &block.ratings[..]).collect())?);
        let (len, fields) =
            (ratings.len(), [user_column.into_column(), item_column.into_column(), ratings.into_column()]);
        let entries = PArray::from_column(Column::Tuples(len, fields.into()));
        Ok(Ratings { entries, users, items, skipped: layout.skipped })
    };
    assemble().map_err(|error| text.in_file(error))
}

/// The ids of one column, and the number of each mention.
fn number(mut blocks: Vec<&mut Mentions>) -> Result<(Ids, PArray<u32>)> {
    let ids = numbering::number(blocks.iter_mut().map(|block| &mut **block).collect())?;
    Ok((ids, concatenate(blocks.iter().map(|block| &block.keys[..]).collect())?.into()))
}

impl<T: Num> Ratings<T> {
    /// The sparse matrix of users × items. Where a user has rated an item more than once, the last rating counts.
    ///
    /// # Errors
    /// `OutOfBounds` if the fields were changed so that an entry has no id, and `Limit` if memory runs out.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("ratings.txt");
    /// std::fs::write(&path, "1 20 4\n1 10 2\n2 20 5\n1 20 3\n")?;
    /// let matrix = flatwork::io::read_ratings::<f64>(&path)?.to_matrix()?;
    /// assert_eq!(matrix.rows.to_vec(), [vec![(0, 2.0), (1, 3.0)], vec![(1, 5.0)]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_matrix(&self) -> Result<Matrix<T>> {
        let (height, width, (users, items, ratings)) = (self.users.len(), self.items.len(), self.entries.unzip());
        let entries = users.as_slice().iter().zip(items.as_slice()).zip(ratings.as_slice());
        let entries = entries.map(|((&row, &column), &value)| Entry { row, column, value });
        if let Some(at) = entries.clone().position(|e| e.row as usize >= height || e.column as usize >= width) {
            let cause = format!("a rating is out of bounds for {height} users and {width} items");
            return Err(Error::new(ErrorKind::OutOfBounds, cause).inside(at));
        }
        let mut rows = Rows::sort(height, vec![Banded::new(height, entries)], zeros)?;
        rows.merge_duplicates(|_, last| Some(last)).expect("any two ratings merge");
        Matrix::new(rows, width)
    }
}

#[derive(Default)]
struct Block<T> {
    users: Mentions,
    items: Mentions,
    ratings: Vec<T>,
}

impl<T: Primitive> Sink for Block<T> {
    type Value = T;
    const SCHEMA: Schema = Schema {
        ids: [&["user", "customer", "reviewer"], &["item", "movie", "book", "product"]],
        value: &["rating", "score", "stars"],
        bystanders: &["id", "timestamp", "time", "date"],
        needs_value: true,
        reader: "read_ratings_with",
    };

    #[inline(always)]
    fn push(&mut self, [user, item]: [Id; 2], rating: Option<T>) {
        self.users.push(user);
        self.items.push(item);
        self.ratings.extend(rating);
    }
}
