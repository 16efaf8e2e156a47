//! Making, reading and reshaping arrays.

use crate::nested::{Args, Builder, NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{Error, ErrorKind, ScalarType, Type};

impl Builder {
    /// The array of `element(position)` for each position below the `u64` `len`.
    pub fn generate(&self, len: NodeId, element: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        let body = self.region(&[Type::SIZE], |position| element(position[0]));
        self.apply_with(Op::Map, &[len], &[body])
    }

    /// No elements of type `element`.
    pub fn empty(&self, element: &Type) -> NodeId {
        self.repeat(self.blank(element), self.literal(0u64))
    }

    /// `n` times `x`; an error if the integer `n` is negative.
    pub fn repeat(&self, x: NodeId, n: NodeId) -> NodeId {
        self.generate(self.size(n), |_| x)
    }

    /// The array of `items`, which have the type `element`.
    pub fn array(&self, element: &Type, items: &[NodeId]) -> NodeId {
        match items.iter().find(|&&item| self.ty(item) != *element) {
            Some(&item) => self.reject(item, &element.to_string()),
            None if items.is_empty() => self.empty(element),
            None => self.generate(self.literal(items.len()), |position| self.choose(items, 0, position)),
        }
    }

    /// `0..n`, in the integer type of `n`; empty if `n` is negative.
    pub fn range(&self, n: NodeId) -> NodeId {
        self.generate(self.size_or_zero(n), |i| self.narrow(i, self.scalar_type(n)))
    }

    /// `(start..end).step_by(step)`, for integers of one type; an error unless `step` is positive.
    pub fn range_by(&self, start: NodeId, end: NodeId, step: NodeId) -> NodeId {
        let ty = self.scalar_type(start);
        let (zero, one) = (self.literal(0u64), self.literal(1u64));
        let stride = self.binary(Max, self.size_or_zero(step), one);
        let steps = self.binary(Div, self.binary(WrappingSub, self.span(start, end), one), stride);
        let len = self.select(self.lt(start, end), self.binary(WrappingAdd, steps, one), zero);
        let advances = self.gt(step, self.number(ty, 0.0));
        let len = self.require(len, advances, ErrorKind::Arithmetic, "the step {} is not positive", &[step]);
        // A range of `i32` can have more elements than an `i32` counts.
        let wide = if ty == ScalarType::I32 { ScalarType::I64 } else { ty };
        let (start, step) = (self.narrow(start, wide), self.narrow(step, wide));
        self.generate(len, |i| {
            self.narrow(self.binary(WrappingAdd, start, self.binary(WrappingMul, self.narrow(i, wide), step)), ty)
        })
    }

    /// The number of elements, as a `u64`.
    pub fn len(&self, xs: NodeId) -> NodeId {
        self.apply(Op::Len, &[xs])
    }

    /// Whether an array has no elements.
    pub fn is_empty(&self, xs: NodeId) -> NodeId {
        self.eq(self.len(xs), self.literal(0u64))
    }

    /// The positions of an array as `u32`; an error if they do not fit.
    pub fn indices(&self, xs: NodeId) -> NodeId {
        let len = self.len(xs);
        let fits = self.le(len, self.literal(1u64 << 32));
        let len = self.require(len, fits, ErrorKind::Arithmetic, "the indices of {} elements overflow u32", &[len]);
        self.generate(len, |i| self.narrow(i, ScalarType::U32))
    }

    /// The element at an index of any integer type; an error out of bounds.
    pub fn at(&self, xs: NodeId, index: NodeId) -> NodeId {
        self.read(xs, self.apply(Op::Bounds, &[index, self.len(xs)]))
    }

    /// The element at an index of any integer type, as an option.
    pub fn get(&self, xs: NodeId, index: NodeId) -> NodeId {
        let position = self.size_or_zero(index);
        let within = self.and_natural(self.lt(position, self.len(xs)), &[index]);
        self.then(within, || self.at(xs, position))
    }

    /// The elements in `start..end`; an error unless `0 <= start <= end <= len`.
    pub fn slice(&self, xs: NodeId, start: NodeId, end: NodeId) -> NodeId {
        let (first, last, len) = (self.size_or_zero(start), self.size_or_zero(end), self.len(xs));
        let within = self.and_natural(self.binary(And, self.le(first, last), self.le(last, len)), &[start, end]);
        let (count, message) = (self.binary(WrappingSub, last, first), "slice {}..{} is out of bounds for length {}");
        self.window(xs, first, self.require(count, within, ErrorKind::OutOfBounds, message, &[start, end, len]))
    }

    /// The first `n` elements, or all if there are fewer. A negative `n` counts as zero.
    pub fn take(&self, xs: NodeId, n: NodeId) -> NodeId {
        self.generate(self.binary(Min, self.size_or_zero(n), self.len(xs)), |i| self.read(xs, i))
    }

    /// What [`Builder::take`] leaves.
    pub fn skip(&self, xs: NodeId, n: NodeId) -> NodeId {
        let skipped = self.binary(Min, self.size_or_zero(n), self.len(xs));
        self.window(xs, skipped, self.binary(WrappingSub, self.len(xs), skipped))
    }

    /// The elements of `xs`, then those of `ys`.
    pub fn append(&self, xs: NodeId, ys: NodeId) -> NodeId {
        let (first, second) = (self.len(xs), self.len(ys));
        let (len, message) = (self.binary(WrappingAdd, first, second), "{} and {} elements are too many for one array");
        self.generate(self.require(len, self.le(first, len), ErrorKind::Limit, message, &[first, second]), |i| {
            self.cond(self.lt(i, first), || self.read(xs, i), || self.read(ys, self.binary(WrappingSub, i, first)))
        })
    }

    /// The elements of `xs`, then `last`.
    pub fn push(&self, xs: NodeId, last: NodeId) -> NodeId {
        self.append(xs, self.repeat(last, self.literal(1u64)))
    }

    /// The elements, last first.
    pub fn reverse(&self, xs: NodeId) -> NodeId {
        let last = self.predecessor(self.len(xs));
        self.generate(self.len(xs), |i| self.read(xs, self.binary(WrappingSub, last, i)))
    }

    /// `f` of each element.
    pub fn map(&self, xs: NodeId, f: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.generate(self.len(xs), |i| f(self.read(xs, i)))
    }

    /// The arrays that `f` gives, end to end.
    pub fn flat_map(&self, xs: NodeId, f: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.concat(self.map(xs, f))
    }

    /// The elements at `indices`; an error if one is out of bounds.
    pub fn gather(&self, xs: NodeId, indices: NodeId) -> NodeId {
        self.map(indices, |index| self.at(xs, index))
    }

    /// The array of tuples of one or more arrays; an error if their lengths differ.
    pub fn zip(&self, arrays: &[NodeId]) -> NodeId {
        let lengths = arrays.iter().map(|&xs| self.len(xs));
        let len = lengths.reduce(|a, b| self.same_length(a, b));
        let len = len.unwrap_or_else(|| self.fail(Error::new(ErrorKind::Staging, "there are no arrays to zip")));
        self.generate(len, |i| self.tuple(&arrays.iter().map(|&xs| self.read(xs, i)).collect::<Args>()))
    }

    /// `f` of each pair of corresponding elements; an error if the lengths differ.
    pub fn zip_with(&self, xs: NodeId, ys: NodeId, f: impl FnOnce(NodeId, NodeId) -> NodeId) -> NodeId {
        self.generate(self.same_length(self.len(xs), self.len(ys)), |i| f(self.read(xs, i), self.read(ys, i)))
    }

    /// The tuple of one array per field.
    pub fn unzip(&self, xs: NodeId) -> NodeId {
        let Type::Tuple(fields) = self.element_type(xs) else { return self.reject(xs, "an array of tuples") };
        self.tuple(&(0..fields.len()).map(|index| self.column(xs, index)).collect::<Args>())
    }

    /// The pairs of a position and its element.
    pub fn enumerate(&self, xs: NodeId) -> NodeId {
        self.generate(self.len(xs), |i| self.tuple(&[i, self.read(xs, i)]))
    }

    /// The elements of all rows.
    pub fn concat(&self, rows: NodeId) -> NodeId {
        self.apply(Op::Concat, &[rows])
    }

    /// Cuts into rows as long as those of `like`; an error if the totals differ.
    pub fn unconcat(&self, xs: NodeId, like: NodeId) -> NodeId {
        self.split_by_lengths(xs, self.map(like, |row| self.len(row)))
    }

    /// Cuts into rows of the given lengths; an error if one is negative or if the totals differ.
    pub fn split_by_lengths(&self, xs: NodeId, lengths: NodeId) -> NodeId {
        let sizes =
            if self.element_type(lengths) == Type::SIZE { lengths } else { self.map(lengths, |n| self.size(n)) };
        let (starts, total, len) = (self.prefix_sum(sizes), self.sum(sizes), self.len(xs));
        let message = "the rows hold {} elements, but there are {}";
        let rows = self.require(self.len(sizes), self.eq(total, len), ErrorKind::Shape, message, &[total, len]);
        self.generate(rows, |row| self.window(xs, self.read(starts, row), self.read(sizes, row)))
    }

    /// Cuts into rows of `width` elements, of which the last may be short; an error unless `width` is positive.
    pub fn chunks(&self, xs: NodeId, width: NodeId) -> NodeId {
        let (len, stride) = (self.len(xs), self.binary(Max, self.size_or_zero(width), self.literal(1u64)));
        let (positive, message) = (self.gt(width, self.number_like(width, 0.0)), "the width {} is not positive");
        self.generate(self.require(self.div_ceil(len, stride), positive, ErrorKind::Shape, message, &[width]), |row| {
            let start = self.binary(WrappingMul, row, stride);
            self.window(xs, start, self.binary(Min, stride, self.binary(WrappingSub, len, start)))
        })
    }

    /// Cuts into `rows` rows of `width` elements; an error unless those are all that there are.
    pub fn reshape(&self, xs: NodeId, rows: NodeId, width: NodeId) -> NodeId {
        let (rows, width, len) = (self.size(rows), self.size(width), self.len(xs));
        let (total, stride) = self.grid(rows, width);
        let message = "{} rows of {} elements are not the {} that there are";
        let rows = self.require(rows, self.eq(total, len), ErrorKind::Shape, message, &[rows, width, len]);
        self.generate(rows, |row| self.window(xs, self.binary(WrappingMul, row, stride), width))
    }

    /// Each element `times` times over; an error if the integer `times` is negative.
    pub fn repeat_each(&self, xs: NodeId, times: NodeId) -> NodeId {
        let (total, stride) = self.grid(self.len(xs), self.size(times));
        let xs = if self.element_type(xs).scalar().is_some() { self.map(xs, |x| self.keep(x)) } else { xs };
        self.generate(total, |i| self.read(xs, self.binary(Div, i, stride)))
    }

    /// The scalar `x`. An array of such is stored, where a reader might otherwise compute its elements again.
    pub(crate) fn keep(&self, x: NodeId) -> NodeId {
        self.apply(Op::Kept, &[x])
    }

    /// The number of elements in `rows` rows of `width`, and that width as a divisor.
    fn grid(&self, rows: NodeId, width: NodeId) -> (NodeId, NodeId) {
        let stride = self.binary(Max, width, self.literal(1u64));
        let fits = self.le(rows, self.binary(Div, self.literal(u64::MAX), stride));
        let (total, message) =
            (self.binary(WrappingMul, rows, width), "{} times {} elements are too many for one array");
        (self.require(total, fits, ErrorKind::Limit, message, &[rows, width]), stride)
    }

    /// One field of each tuple.
    pub(crate) fn column(&self, xs: NodeId, index: usize) -> NodeId {
        self.map(xs, |x| self.field(x, index))
    }

    /// The elements at `positions`, which are known to be in bounds.
    pub(crate) fn permute(&self, xs: NodeId, positions: NodeId) -> NodeId {
        self.map(positions, |position| self.read(xs, position))
    }

    /// The element at a position that is known to be in bounds.
    pub(crate) fn read(&self, xs: NodeId, position: NodeId) -> NodeId {
        self.apply(Op::At, &[xs, position])
    }

    /// `len` elements from `start`, all known to be in bounds.
    pub(crate) fn window(&self, xs: NodeId, start: NodeId, len: NodeId) -> NodeId {
        self.generate(len, |i| self.read(xs, self.binary(WrappingAdd, start, i)))
    }

    /// The one of `items`, which are numbered from `first`, that has the number `position`.
    fn choose(&self, items: &[NodeId], first: usize, position: NodeId) -> NodeId {
        if let [only] = items {
            return *only;
        }
        let (low, high) = items.split_at(items.len() / 2);
        let middle = first + low.len();
        let (low, high) = (self.choose(low, first, position), self.choose(high, middle, position));
        self.select(self.lt(position, self.literal(middle)), low, high)
    }

    fn same_length(&self, a: NodeId, b: NodeId) -> NodeId {
        self.apply(Op::SameLength, &[a, b])
    }

    /// Whether `ok` holds and none of `integers` is negative.
    fn and_natural(&self, ok: NodeId, integers: &[NodeId]) -> NodeId {
        integers.iter().filter_map(|&n| self.sign_check(n)).fold(ok, |ok, natural| self.binary(And, ok, natural))
    }
}
