//! Model files: a header that vouches for the body, and a body that names what it holds.
//!
//! `docs/learn.md` has the format. Every later release must open what this one writes.

use super::encoding::{Decoder, Encoder, damaged};
use crate::io::replace;
use crate::{Arg, Element, Error, ErrorKind, HostOf, Output, Result, Stored};
use flatwork_segmented::ScalarType;
use std::io::{Read, Write};
use std::{cmp::Ordering, fs::File, path::Path};

const MAGIC: &[u8; 8] = b"flatwork";
const VERSION: u32 = 1;
/// The magic, the version, the checksum and the length of the body.
const HEADER_LEN: usize = 24;

/// What can be kept in a model file.
///
/// ```
/// use flatwork::{PArray, Result, learn};
///
/// #[derive(Debug, PartialEq)]
/// struct Polynomial(PArray<f64>);
///
/// impl learn::Model for Polynomial {
///     const KIND: &str = "polynomial";
///     type Parts = Vec<f64>;
///
///     fn to_parts(&self) -> PArray<f64> {
///         self.0.clone()
///     }
///
///     fn from_parts(coefficients: PArray<f64>) -> Result<Self> {
///         Ok(Self(coefficients))
///     }
/// }
///
/// let model = Polynomial([1.0, 0.5].into());
/// assert_eq!(learn::from_bytes::<Polynomial>(&learn::to_bytes(&model)?)?, model);
/// # Ok::<(), flatwork::Error>(())
/// ```
pub trait Model: Sized {
    /// Its name in a file, which tells it from other models.
    const KIND: &str;

    /// What the file holds: scalars, `Vec`s and tuples of them. If this changes, older files no longer open.
    type Parts: Element;

    /// Takes it apart.
    fn to_parts(&self) -> HostOf<Self::Parts>;

    /// Puts it together. The parts may come from anywhere, so it is an error if they do not agree.
    fn from_parts(parts: HostOf<Self::Parts>) -> Result<Self>;
}

/// Writes a model file. If that fails or is cut short, the old file stays as it was.
pub fn save(path: impl AsRef<Path>, model: &impl Model) -> Result<()> {
    let bytes = to_bytes(model)?;
    replace(path.as_ref(), |file| file.write_all(&bytes))
}

/// Reads what [`save`] wrote, in this release or an earlier one.
///
/// | the error's kind | when |
/// |---|---|
/// | `Io` | the file cannot be read |
/// | `Parse` | it is cut short or damaged, or is no model file |
/// | `Shape` | it holds another kind of model, or other types of numbers |
/// | `Limit` | a later release wrote it, in a format that this one does not know |
pub fn load<M: Model>(path: impl AsRef<Path>) -> Result<M> {
    let path = path.as_ref();
    let read = || {
        let unreadable = |cause| Error::new(ErrorKind::Io, format!("cannot be read: {cause}"));
        let (file, mut bytes) = (File::open(path).map_err(unreadable)?, Vec::new());
        // The header comes first, so that a large file of another sort is never read.
        (&file).take(HEADER_LEN as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        let one_too_many = (Header::read(&bytes)?.body_len as u64).saturating_add(1);
        file.take(one_too_many).read_to_end(&mut bytes).map_err(unreadable)?;
        from_bytes(&bytes)
    };
    read().map_err(|error| Error::new(error.kind(), format!("{}: {}", path.display(), error.message())))
}

/// The bytes that [`save`] writes.
pub fn to_bytes<M: Model>(model: &M) -> Result<Vec<u8>> {
    let mut body = Encoder::default();
    body.text(M::KIND);
    body.text(&M::Parts::ty().to_string());
    body.value(&model.to_parts().value())?;
    let (body, len) = (&body.0[..], body.0.len() as u64);
    Ok([MAGIC, &VERSION.to_le_bytes()[..], &checksum(body).to_le_bytes(), &len.to_le_bytes(), body].concat())
}

/// [`load`], from the bytes of a file.
pub fn from_bytes<M: Model>(bytes: &[u8]) -> Result<M> {
    let mut body = Decoder(Header::read(bytes)?.vouch_for(&bytes[HEADER_LEN..])?);
    let (kind, types, ty) = (body.text()?, body.text()?, M::Parts::ty());
    let mismatch = |message| Err(Error::new(ErrorKind::Shape, message));
    if kind != M::KIND {
        return mismatch(format!("the model is of the kind {kind:?}, not {:?}", M::KIND));
    }
    if types != ty.to_string() {
        return mismatch(format!("the model has other types of numbers: it holds {types}, not {ty}"));
    }
    let parts = body.value(&ty)?;
    if !body.0.is_empty() {
        return Err(damaged("there is more after its last part"));
    }
    M::from_parts(Output::from_value(parts)).map_err(|error| damaged(error.message()))
}

struct Header {
    checksum: u32,
    body_len: usize,
}

impl Header {
    fn read(bytes: &[u8]) -> Result<Self> {
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(Error::new(ErrorKind::Parse, "this is not a flatwork model"));
        }
        let mut fields = Decoder(bytes.get(MAGIC.len()..HEADER_LEN).ok_or_else(|| cut_short("in its header"))?);
        match fields.scalar(ScalarType::U32)?.get() {
            0 => Err(damaged("there is no format 0")),
            VERSION => Ok(Self { checksum: fields.scalar(ScalarType::U32)?.get(), body_len: fields.size()? }),
            newer => {
                let message =
                    format!("the model has format {newer}, and this flatwork reads up to {VERSION}: upgrade it");
                Err(Error::new(ErrorKind::Limit, message))
            }
        }
    }

    fn vouch_for(self, body: &[u8]) -> Result<&[u8]> {
        match body.len().cmp(&self.body_len) {
            Ordering::Less => Err(cut_short(&format!("by {} bytes", self.body_len - body.len()))),
            Ordering::Greater => Err(damaged("it is longer than its header says")),
            Ordering::Equal if checksum(body) != self.checksum => Err(damaged("its checksum is wrong")),
            Ordering::Equal => Ok(body),
        }
    }
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

fn cut_short(place: &str) -> Error {
    Error::new(ErrorKind::Parse, format!("the model is cut short {place}"))
}
