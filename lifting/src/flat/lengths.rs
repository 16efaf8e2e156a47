//! Keeps the arithmetic on the lengths of regular rows at the root, where it is done once.
//!
//! Such a length is a root value, but it may wait for a check in each element, as that of `table.at(i)` does. And the
//! least or the greatest in a row is one of two root values, by whether the row has elements.
//!
//! ```text
//! eq(after(a, check), b)       =>    after(eq(a, b), check)
//! le(select(any, a, b), c)     =>    select(any, le(a, c), le(b, c))
//! ```

use super::{Args, Graph, Kind, Op, ROOT, ValueId};
use flatwork_segmented::{BinaryOp::*, UnaryOp};
use smallvec::SmallVec;

/// Keeps flattening linear.
const MAX_CAUSES: usize = 8;

type Causes = SmallVec<[ValueId; MAX_CAUSES]>;

impl Graph {
    /// As [`Self::add`], for an element-wise operation.
    pub fn on_lengths(&mut self, op: Op, args: &[ValueId], kind: Kind) -> ValueId {
        let axis = self.deepest_axis(args);
        let is_about_lengths = match op {
            Op::Binary(Eq | Ne | Lt | Le | And | Or | WrappingMul) | Op::Unary(UnaryOp::Not) => true,
            // Which of the two a check would report.
            Op::Select => self[self.unchecked(args[0])].op == Op::Select,
            _ => false,
        };
        let may_move = is_about_lengths && axis != ROOT && !self[axis].op.is_inline_axis();
        may_move.then(|| self.at_root(op, args, kind)).flatten().unwrap_or_else(|| self.add(op, args, kind))
    }

    fn at_root(&mut self, op: Op, args: &[ValueId], kind: Kind) -> Option<ValueId> {
        let (mut causes, mut condition, mut sides) = (Causes::new(), None, [Args::new(), Args::new()]);
        for &x in args {
            let x = self.before_checks(x, &mut causes)?;
            let both = match self[x].args[..] {
                _ if self[x].axis == ROOT => [x; 2],
                [any, yes, no] if self[x].op == Op::Select && *condition.get_or_insert(any) == any => [yes, no],
                _ => return None,
            };
            for (side, x) in sides.iter_mut().zip(both) {
                side.push(self.before_checks(x, &mut causes).filter(|&x| self[x].axis == ROOT)?);
            }
        }
        let [yes, no] = sides.map(|args| self.add(op, &args, kind));
        let result = condition.map_or(yes, |any| self.add(Op::Select, &[any, yes, no], kind));
        causes.sort_unstable_by_key(|&cause| (self[cause].depth, cause));
        Some(causes.into_iter().fold(result, |result, cause| self.add(Op::After, &[result, cause], kind)))
    }

    /// `x`, without what it waits for below the root. That is added to `causes`.
    fn before_checks(&self, mut x: ValueId, causes: &mut Causes) -> Option<ValueId> {
        for _ in 0..MAX_CAUSES {
            if self[x].axis == ROOT || self[x].op != Op::After {
                return Some(x);
            }
            causes.extend(Some(self[x].args[1]).filter(|cause| !causes.contains(cause)));
            x = self[x].args[0];
        }
        None
    }
}
