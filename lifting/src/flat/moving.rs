//! Writes a scalar again at other indices, so that it need not be stored to be read from another axis.

use super::{AxisId, Graph, Op, ValueId};
use flatwork_segmented::{BinaryOp, Reduction, UnaryOp};
use smallvec::SmallVec;

/// A scalar of more operations than this is not worth computing again.
const MAX_OPERATIONS: usize = 40;

/// What has become of a scalar.
pub(crate) struct Moved {
    pub value: ValueId,
    /// What it waited for, and waits for no longer.
    pub causes: SmallVec<[ValueId; 4]>,
    /// How many times it reads memory.
    pub reads: usize,
    /// Whether all those on the axis that it lived on run along that axis.
    pub runs: bool,
    /// Whether one of its operations takes much longer than a read does.
    pub is_dear: bool,
}

struct Mover<'a> {
    graph: &'a mut Graph,
    base: AxisId,
    indices: &'a [(AxisId, ValueId)],
    moved: Moved,
    operations: usize,
}

impl Graph {
    /// `x`, with a new index for some of the axes below `base`. There is none if `x` depends on another of those axes,
    /// or is more than a few element-wise operations that cannot fail.
    pub fn moved(&mut self, x: ValueId, base: AxisId, indices: &[(AxisId, ValueId)]) -> Option<Moved> {
        let moved = Moved { value: x, causes: SmallVec::new(), reads: 0, runs: true, is_dear: false };
        let mut mover = Mover { graph: self, base, indices, moved, operations: 0 };
        Some(Moved { value: mover.value(x)?, ..mover.moved })
    }

    /// `x`, for use only once each of `causes` is there for all the elements below one of `ancestor`.
    pub fn after_all(&mut self, x: ValueId, causes: &[ValueId], ancestor: AxisId) -> ValueId {
        causes.iter().fold(x, |x, &cause| {
            if self.is_within(ancestor, self[cause].axis) {
                return self.after(x, cause);
            }
            let always = self.literal(true);
            let passed = self.after(always, cause);
            let passed = self.reduce_to(ancestor, Reduction::Max, self[cause].axis, passed);
            self.after(x, passed)
        })
    }
}

impl Mover<'_> {
    fn index(&self, axis: AxisId) -> Option<ValueId> {
        self.indices.iter().find(|(moved, _)| *moved == axis).map(|&(_, index)| index)
    }

    fn value(&mut self, x: ValueId) -> Option<ValueId> {
        if self.graph.is_within(self.base, self.graph[x].axis) {
            return Some(x);
        }
        self.operations += 1;
        if self.operations > MAX_OPERATIONS || self.graph[x].fault(self.graph).is_some() {
            return None;
        }
        let (op, args, kind) = (self.graph[x].op, self.graph[x].args.clone(), self.graph[x].kind);
        self.moved.is_dear |= match op {
            Op::Unary(op) => !matches!(op, UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Not),
            op => matches!(op, Op::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Pow)),
        };
        Some(match (op, &args[..]) {
            (Op::Index, &[axis]) => self.index(axis)?,
            (Op::Position, &[axis, descriptor, row]) => {
                let row = self.value(row)?;
                let start = self.graph.start(descriptor, row);
                self.graph.offset(start, self.index(axis)?)
            }
            (Op::After, &[x, cause]) => {
                if !self.moved.causes.contains(&cause) {
                    self.moved.causes.push(cause);
                }
                self.value(x)?
            }
            (Op::Load | Op::Read, &[buffer, position]) => {
                self.moved.runs &= op == Op::Load || self.graph[x].axis != self.graph[self.moved.value].axis;
                let position = self.value(position)?;
                self.read(buffer, position)
            }
            (Op::ReadRun, &[buffer, start, axis]) => {
                let start = self.value(start)?;
                let position = self.graph.offset(start, self.index(axis)?);
                self.read(buffer, position)
            }
            (Op::Start, &[descriptor, row]) => {
                let row = self.value(row)?;
                self.graph.start(descriptor, row)
            }
            (Op::Binary(op), &[a, b]) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.graph.binary(op, a, b)
            }
            (Op::Length | Op::Narrow(_) | Op::Cast(_) | Op::Select | Op::Unary(_), _) => {
                let args = args.iter().map(|&arg| self.value(arg)).collect::<Option<super::Args>>()?;
                self.graph.add(op, &args, kind)
            }
            _ => return None,
        })
    }

    fn read(&mut self, buffer: ValueId, position: ValueId) -> ValueId {
        self.moved.reads += 1;
        self.graph.read(buffer, position)
    }
}
