//! Finds where the element at hand is, on its own axis and on those above it.

use super::Function;
use crate::generate::{Axis, Kept, Param, Temporary, Walk};
use flatwork_lifting::flat::{AxisId, Op, ROOT, ValueId};
use flatwork_lifting::plan::Extent;
use flatwork_segmented::ScalarType;

impl Function<'_, '_> {
    pub(super) fn position(&mut self, axis: AxisId) -> String {
        let scope = self.scope_of(axis);
        if let Some(known) = self.scopes[scope].positions.get(&axis) {
            return known.clone();
        }
        let expression = match () {
            () if axis == ROOT => return "0".into(),
            () if axis == self.base => return "at.position()".into(),
            () if self.context.axes[&self.base].walk == (Walk::Wide { rows: axis }) => return "outer".into(),
            () if scope > 0 => format!("{} + {}", self.row_start(axis), self.scopes[scope].index),
            () => self.row(self.flat.child_towards(axis, self.base).expect("the axis is above the function's")),
        };
        let name = self.variable(scope, "u64", expression);
        self.scopes[scope].positions.insert(axis, name.clone());
        name
    }

    /// The position of the row of the element at hand on `axis`, which is not inline.
    pub(super) fn row(&mut self, axis: AxisId) -> String {
        match self.context.axes[&axis] {
            Axis { walk: Walk::Wide { .. }, .. } => "at.row".into(),
            Axis { extent: Extent::Uniform(width), .. } => {
                format!("{}.divide({})", self.param(Param::Divisor(width)), self.position(axis))
            }
            _ if self.is_element && axis == self.base => {
                self.context.facts.needs_row = true;
                "at.row".into()
            }
            _ => self.kept(Temporary { kept: Kept::Row, axis, ty: ScalarType::U64 }),
        }
    }

    pub(super) fn index(&mut self, axis: AxisId) -> String {
        match self.context.axes[&axis].walk {
            Walk::Inline => self.scopes[self.scope_of(axis)].index.clone(),
            Walk::Wide { .. } => "at.index".into(),
            Walk::Flat if self.flat[axis].axis == ROOT => self.position(axis),
            Walk::Flat => format!("({} - {})", self.position(axis), self.row_start(axis)),
        }
    }

    /// The position on `axis` at which the row at hand starts.
    pub fn row_start(&mut self, axis: AxisId) -> String {
        let (row, Axis { extent, walk }) = (self.position(self.flat[axis].axis), self.context.axes[&axis]);
        match (walk, extent) {
            (Walk::Wide { .. }, _) => format!("p.launch.rows.start(p.launch.lanes.divide({row}))"),
            (_, Extent::Uniform(width)) => format!("{row} * {}", self.value(width)),
            (_, Extent::Described(descriptor)) => self.start(descriptor, &row),
            _ => format!("{}.start({row})", self.param(Param::Rows(axis))),
        }
    }

    /// Whether this row of `descriptor` is the one that a wide pass is walking.
    pub(super) fn is_wide_row(&self, descriptor: ValueId, row: ValueId) -> bool {
        self.context.axes.get(&self.base).is_some_and(|axis| match (axis.extent, axis.walk) {
            (Extent::Described(own), Walk::Wide { rows }) => {
                own == descriptor && self.flat.positioned(row) == Some(rows)
            }
            _ => false,
        })
    }

    pub(super) fn start(&mut self, descriptor: ValueId, row: &str) -> String {
        match self.flat[descriptor].op {
            Op::Regular => format!("{row} * {}.extra", self.param(Param::Descriptor(descriptor))),
            Op::Rank => self.of_descriptor(descriptor, "rank", row),
            _ => self.of_descriptor(descriptor, "start", row),
        }
    }

    pub(super) fn of_descriptor(&mut self, descriptor: ValueId, method: &str, row: &str) -> String {
        format!("{}.{method}({row})", self.param(Param::Descriptor(descriptor)))
    }
}
