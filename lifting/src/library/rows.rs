//! Operations on rows that are equally long.

use crate::nested::{Args, Builder, NodeId, RegionId};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{ErrorKind, Type};

impl Builder {
    /// The common length of the rows, or zero if there are none; an error if they differ.
    pub fn width(&self, rows: NodeId) -> NodeId {
        let (shortest, longest) = self.extreme_lengths(rows);
        let message = "the rows are not equally long: {} and {}";
        self.require(longest, self.le(longest, shortest), ErrorKind::Shape, message, &[shortest, longest])
    }

    /// The columns, as rows; an error unless the rows are equally long.
    pub fn transpose(&self, rows: NodeId) -> NodeId {
        self.columns(rows, self.width(rows))
    }

    /// `width` columns, as rows, even where there are no rows; an error if a row has another length.
    pub fn columns_of(&self, rows: NodeId, width: NodeId) -> NodeId {
        let (width, message) = (self.size(width), "a row has {} elements, but the width is {}");
        self.columns(rows, self.require_width(width, rows, width, message))
    }

    /// The [`Builder::reduce`] of each of `width` columns; an error if a row has another length.
    pub fn reduce_rows(
        &self,
        rows: NodeId,
        width: NodeId,
        identity: NodeId,
        op: impl FnOnce(NodeId, NodeId) -> NodeId,
    ) -> NodeId {
        self.map_columns(rows, width, |column| self.reduce(column, identity, op))
    }

    /// The sum of each of `width` columns; an error if a row has another length.
    pub fn sum_rows(&self, rows: NodeId, width: NodeId) -> NodeId {
        self.map_columns(rows, width, |column| self.sum(column))
    }

    /// The mean of each of `width` columns, or zeros if there are no rows; an error if a row has another length.
    pub fn mean_rows(&self, rows: NodeId, width: NodeId) -> NodeId {
        self.map_columns(rows, width, |column| {
            let (sum, count) = (self.sum(column), self.binary(Max, self.len(rows), self.literal(1u64)));
            self.binary(Div, sum, self.cast(count, self.scalar_type(sum)))
        })
    }

    /// The product of two matrices; an error unless the rows of `right` are equally long, and each row of `left` has a
    /// number for each of them.
    pub fn matmul(&self, left: NodeId, right: NodeId) -> NodeId {
        let (terms, width) = (self.len(right), self.width(right));
        let message = "a row of the left matrix has {} elements, but the right one has {} rows";
        self.generate(self.require_width(self.len(left), left, terms, message), |i| {
            let row = self.read(left, i);
            self.generate(width, |j| {
                self.sum(self.zip_with(right, row, |other, x| self.binary(Mul, x, self.read(other, j))))
            })
        })
    }

    /// The sum, number by number, of one or more values; an error if their shapes differ.
    pub(super) fn sum_each(&self, xs: NodeId) -> NodeId {
        match self.element_type(xs) {
            Type::Scalar(_) => self.sum(xs),
            Type::Tuple(fields) => {
                self.tuple(&(0..fields.len()).map(|index| self.sum_each(self.column(xs, index))).collect::<Args>())
            }
            Type::Array(_) => self.map(self.transpose(xs), |column| self.sum_each(column)),
        }
    }

    pub(super) fn map_columns(&self, rows: NodeId, width: NodeId, f: impl FnOnce(NodeId) -> NodeId) -> NodeId {
        self.map(self.columns_of(rows, width), f)
    }

    /// `value`, or an error that names the length of a row that is not `width` long, and then `width`.
    fn require_width(&self, value: NodeId, rows: NodeId, width: NodeId, message: &'static str) -> NodeId {
        let (shortest, longest) = self.extreme_lengths(rows);
        let (none_short, none_long) = (self.le(width, shortest), self.le(longest, width));
        let (fit, odd_one) = (self.binary(And, none_short, none_long), self.select(none_short, longest, shortest));
        self.require(value, fit, ErrorKind::Shape, message, &[odd_one, width])
    }

    /// The columns of rows that are known to have `width` elements.
    fn columns(&self, rows: NodeId, width: NodeId) -> NodeId {
        self.generate(width, |column| self.map(rows, |row| self.read(row, column)))
    }

    /// The least length and the greatest: with no rows, `u64::MAX` and zero.
    fn extreme_lengths(&self, rows: NodeId) -> (NodeId, NodeId) {
        let measure = || {
            let lengths = self.map(rows, |row| self.len(row));
            (self.min(lengths), self.max(lengths))
        };
        // Rows of the root are measured there, once and under no guard, however deep the question is asked.
        if self.node(rows).home == RegionId::ROOT { self.outside(RegionId::ROOT, measure) } else { measure() }
    }
}
