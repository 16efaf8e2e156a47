//! Sum types. One is the tuple `(tag, fields of variant 0, fields of variant 1, ..)`.
//!
//! The tag is an integer: the position of the chosen variant. The fields of the others are zeros and empty arrays, so
//! an array of sums has every column at full length, and needs nothing that an array of tuples does not.

use crate::nested::{Args, Builder, NodeId, Op};
use flatwork_segmented::{Error, ErrorKind, ScalarType, Type};
use std::ops::Range;

impl Builder {
    /// The value of the sum type `sum` that is the variant at `index`, with these `fields`.
    pub fn variant(&self, sum: &Type, index: usize, fields: NodeId) -> NodeId {
        let found = self.ty(fields);
        let Some((tag, variants)) = parts(sum).filter(|(_, variants)| variants.get(index) == Some(&found)) else {
            return self.fail(Error::new(ErrorKind::Staging, format!("{sum} has no variant {index} of type {found}")));
        };
        let slots = variants.iter().enumerate().map(|(slot, ty)| if slot == index { fields } else { self.blank(ty) });
        self.tuple(&[self.number(tag, index as f64)].into_iter().chain(slots).collect::<Args>())
    }

    /// `arm(index, fields)` of the variant that `value` is. Each arm is staged once; only the one that applies runs.
    ///
    /// The arms are the leaves of a balanced tree of branches. A tag out of range takes the nearer end.
    pub fn case(&self, value: NodeId, mut arm: impl FnMut(usize, NodeId) -> NodeId) -> NodeId {
        match parts(&self.ty(value)) {
            Some((_, variants)) => self.choose_arm(value, 0..variants.len(), &mut arm),
            None => self.reject(value, "a tag and its variants"),
        }
    }

    fn choose_arm(&self, value: NodeId, among: Range<usize>, arm: &mut dyn FnMut(usize, NodeId) -> NodeId) -> NodeId {
        if among.len() == 1 {
            return arm(among.start, self.field(value, 1 + among.start));
        }
        let (tag, middle) = (self.field(value, 0), among.start.midpoint(among.end));
        let is_early = self.lt(tag, self.number_like(tag, middle as f64));
        let sides = [among.start..middle, middle..among.end];
        let sides = sides.map(|side| self.region(&[], |_| self.choose_arm(value, side, arm)));
        self.apply_with(Op::Cond, &[is_early], &sides)
    }
}

/// The types of the tag and of the variants, if there is a variant and the tag can number them all.
fn parts(sum: &Type) -> Option<(ScalarType, &[Type])> {
    let (tag, variants) = sum.fields()?.split_first()?;
    let (tag, count) = (tag.scalar()?, variants.len() as i128);
    (tag.is_int() && (1..=tag.int_range()?.1 + 1).contains(&count)).then_some((tag, variants))
}
