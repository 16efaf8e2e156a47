//! Parameters in safetensors files: a tensor for each scalar in their type, with a dimension for each array around it.

use crate::io::{bytes, replace};
use crate::recording::owned;
use crate::{Arg, Element, Error, ErrorKind, HostOf, Output, Result};
use flatwork_segmented::{Buffer, Column, ScalarType, Segments, Value};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use std::{fs, io::Write, path::Path};

/// Writes `parameters` as a safetensors file. If that fails or is cut short, the old file stays as it was.
///
/// A tensor is named by the fields that lead to it, as in `hidden.weight` or `0.bias`; a bare array is `value`. Rows of
/// unequal lengths are an error.
///
/// ```
/// use flatwork::nn::{self, LinearExp};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("layer.safetensors");
/// let layer = |seed| flatwork::eval(seed, |seed| LinearExp::<f32>::new(3, 2, seed));
/// nn::save(&path, layer(1)?)?;
/// assert_eq!(nn::load(&path, layer(2)?)?, layer(1)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save<A: Arg>(path: impl AsRef<Path>, parameters: A) -> Result<()> {
    let bytes = in_file(path.as_ref(), |_| {
        let mut tensors = Vec::new();
        map_tensors(parameters, |tensor| {
            tensor.numbers.fetch()?;
            tensors.push(tensor.clone());
            Ok(tensor.numbers)
        })?;
        let views = tensors.iter().map(|Tensor { name, shape, numbers }| {
            let view = TensorView::new(dtype(numbers.ty()), shape.clone(), numbers.bytes());
            (name, view.expect("the shape is that of the numbers"))
        });
        safetensors::serialize(views, None).map_err(|cause| Error::new(ErrorKind::Limit, cause.to_string()))
    })?;
    replace(path.as_ref(), |file| file.write_all(&bytes))
}

/// Reads what [`save`] or another program wrote. It must have exactly the names, types and shapes of `like`.
///
/// The error's kind is `Io` if the file cannot be read, `Parse` if it is damaged, and `Shape` if it does not match.
pub fn load<A: Arg>(path: impl AsRef<Path>, like: A) -> Result<HostOf<A::Element>> {
    in_file(path.as_ref(), |path| {
        let bytes = fs::read(path).map_err(|cause| Error::new(ErrorKind::Io, format!("cannot be read: {cause}")))?;
        let file = SafeTensors::deserialize(&bytes).map_err(damaged)?;
        check_names(file.names(), &names::<A::Element>())?;
        let value = map_tensors(like, |Tensor { name, shape, numbers }| {
            let (found, ty) = (file.tensor(&name).map_err(damaged)?, dtype(numbers.ty()));
            if (found.dtype(), found.shape()) != (ty, &shape) {
                let found = format!("{} {:?}", found.dtype(), found.shape());
                return Err(Error::new(ErrorKind::Shape, format!("`{name}` is {found}, not {ty} {shape:?}")));
            }
            Ok(bytes::numbers(numbers.ty(), found.data()))
        })?;
        Ok(Output::from_value(owned(value)?))
    })
}

#[derive(Clone)]
struct Tensor<'a> {
    name: String,
    shape: Vec<usize>,
    numbers: Buffer<'a>,
}

fn names<T: Element>() -> Vec<String> {
    T::outline().paths().iter().map(|path| path.strip_prefix('.').unwrap_or("value").to_owned()).collect()
}

/// `parameters`, with the numbers that `f` gives for each tensor, in regular rows.
fn map_tensors<'a, A: Arg + 'a>(parameters: A, f: impl FnMut(Tensor<'a>) -> Result<Buffer<'a>>) -> Result<Value<'a>> {
    Walk { names: names::<A::Element>().into_iter(), f }.value(parameters.value())
}

struct Walk<F> {
    /// Of the tensors that are still to come.
    names: std::vec::IntoIter<String>,
    f: F,
}

impl<'a, F: FnMut(Tensor<'a>) -> Result<Buffer<'a>>> Walk<F> {
    fn value(&mut self, value: Value<'a>) -> Result<Value<'a>> {
        Ok(match value {
            Value::Scalar(scalar) => {
                let numbers = bytes::numbers(scalar.ty(), &scalar.bits().to_le_bytes()[..scalar.ty().width()]);
                Value::Scalar(self.tensor(&numbers, &[])?.get(0))
            }
            Value::Tuple(fields) => Value::Tuple(fields.into_iter().map(|x| self.value(x)).collect::<Result<_>>()?),
            Value::Array(column) => Value::Array(self.column(&column, &[column.len()])?),
        })
    }

    fn column(&mut self, column: &Column<'a>, shape: &[usize]) -> Result<Column<'a>> {
        Ok(match column {
            Column::Scalars(numbers) => Column::Scalars(self.tensor(numbers, shape)?),
            Column::Tuples(len, fields) => {
                Column::Tuples(*len, fields.iter().map(|field| self.column(field, shape)).collect::<Result<_>>()?)
            }
            Column::Rows(rows) => {
                let (segments, elements) = &**rows;
                let width = self.width(segments)?;
                let elements = self.column(elements, &[shape, &[width]].concat())?;
                Column::rows(Segments::regular(segments.rows(), width)?, elements)
            }
        })
    }

    fn tensor(&mut self, numbers: &Buffer<'a>, shape: &[usize]) -> Result<Buffer<'a>> {
        let name = self.names.next().expect("there is a name for each scalar of the type");
        (self.f)(Tensor { name, shape: shape.to_vec(), numbers: numbers.clone() })
    }

    fn width(&self, segments: &Segments) -> Result<usize> {
        if let Some(width) = segments.width() {
            return Ok(width);
        }
        segments.buffer().map_or(Ok(()), Buffer::fetch)?;
        let (offsets, width) = (segments.offsets(), segments.total() / segments.rows().max(1));
        if (0..segments.rows()).all(|row| offsets.span(row..row + 1).len() == width) {
            return Ok(width);
        }
        let name = self.names.as_slice().first().map_or("value", String::as_str);
        Err(Error::new(ErrorKind::Shape, format!("`{name}` is no tensor: its rows are not equally long")))
    }
}

fn check_names(mut found: Vec<&str>, wanted: &[String]) -> Result<()> {
    let missing: Vec<&str> = wanted.iter().map(String::as_str).filter(|name| !found.contains(name)).collect();
    found.retain(|name| !wanted.iter().any(|wanted| wanted == name));
    found.sort_unstable();
    let list = |(what, names): (&str, Vec<&str>)| {
        const SHOWN: usize = 8;
        let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
        (!names.is_empty()).then(|| format!("{what} tensors {:?}{more}", &names[..names.len().min(SHOWN)]))
    };
    let faults: Vec<String> = [("missing", missing), ("unexpected", found)].into_iter().filter_map(list).collect();
    if faults.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Shape, faults.join("; "))) }
}

fn dtype(ty: ScalarType) -> Dtype {
    match ty {
        ScalarType::Bool => Dtype::BOOL,
        ScalarType::U8 => Dtype::U8,
        ScalarType::I32 => Dtype::I32,
        ScalarType::U32 => Dtype::U32,
        ScalarType::I64 => Dtype::I64,
        ScalarType::U64 => Dtype::U64,
        ScalarType::F32 => Dtype::F32,
        ScalarType::F64 => Dtype::F64,
    }
}

fn damaged(cause: safetensors::SafeTensorError) -> Error {
    Error::new(ErrorKind::Parse, format!("it is damaged, or no safetensors file: {cause}"))
}

fn in_file<T>(path: &Path, action: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    action(path).map_err(|error| Error::new(error.kind(), format!("{}: {}", path.display(), error.message())))
}
