//! Between lifted values and the buffers that cross into and out of a block.

use super::arrays::Source;
use super::{Context, Flattener, Lifted};
use crate::flat::{AxisId, BlockId, Columns, Graph, Kind, Packed, ROOT, SIZE, ValueId};
use flatwork_segmented::{Column, ScalarType, Segments, Type, Value};
use smallvec::SmallVec;

/// What a plan assumes of its inputs: which descriptors are regular, and which are one and the same, and which
/// inputs are constant. Never a size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    rows: SmallVec<[Rows; 8]>,
    /// The number of inputs that are constant, which are the last.
    pub(super) constants: usize,
    /// The number of descriptors before theirs.
    variable_rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Rows {
    Regular,
    /// The offsets of the descriptor with this number: its own, or an earlier one's.
    Ragged(u32),
}

impl Layout {
    /// The layout of these inputs, of which the last `constants` are the same in every call.
    pub fn of(inputs: &[Value], constants: usize) -> Self {
        type Seen<'a> = SmallVec<[&'a Segments<'a>; 8]>;
        fn in_value<'a>(value: &'a Value, seen: &mut Seen<'a>) {
            match value {
                Value::Scalar(_) => {}
                Value::Tuple(fields) => fields.iter().for_each(|field| in_value(field, seen)),
                Value::Array(column) => in_column(column, seen),
            }
        }
        fn in_column<'a>(column: &'a Column, seen: &mut Seen<'a>) {
            match column {
                Column::Scalars(_) => {}
                Column::Tuples(_, fields) => fields.iter().for_each(|field| in_column(field, seen)),
                Column::Rows(rows) => {
                    seen.push(&rows.0);
                    in_column(&rows.1, seen);
                }
            }
        }
        let mut seen = Seen::new();
        let (variable, constant) = inputs.split_at(inputs.len() - constants);
        variable.iter().for_each(|input| in_value(input, &mut seen));
        let variable_rows = seen.len();
        constant.iter().for_each(|input| in_value(input, &mut seen));
        let first_with_offsets = |segments: &&Segments| seen.iter().position(|other| other.shares_offsets(segments));
        let rows = |segments| first_with_offsets(segments).map_or(Rows::Regular, |first| Rows::Ragged(first as u32));
        Self { rows: seen.iter().map(rows).collect(), constants, variable_rows }
    }
}

type NewPart<'a> = &'a mut dyn FnMut(&mut Graph, Kind) -> ValueId;

impl Flattener<'_> {
    /// Makes the constants parameters of the main block, and the other inputs parameters of `each_call`.
    pub(super) fn bind_inputs(&mut self, layout: &Layout, each_call: BlockId) {
        let mut descriptors = Vec::new();
        let mut new_part = |graph: &mut Graph, kind| {
            if kind != Kind::Descriptor {
                return graph.given(kind);
            }
            descriptors.push(match layout.rows[descriptors.len()] {
                Rows::Regular => {
                    let width = graph.given(SIZE);
                    graph.regular(width)
                }
                Rows::Ragged(first) if let Some(&shared) = descriptors.get(first as usize) => shared,
                rows => {
                    let is_constant = layout.rows[layout.variable_rows..].contains(&rows);
                    graph.given_to(if is_constant { BlockId::MAIN } else { graph.block }, kind)
                }
            });
            descriptors[descriptors.len() - 1]
        };
        for (index, ty) in self.nested.inputs.iter().enumerate() {
            self.graph.block =
                if index + layout.constants < self.nested.inputs.len() { each_call } else { BlockId::MAIN };
            let packed = new_packed(&mut self.graph, ty, &mut new_part);
            let input = self.unpack(&packed);
            self.inputs.push(input);
            self.graph.program.inputs.push(packed);
        }
        self.graph.block = BlockId::MAIN;
    }

    /// A value of type `ty`, whose parts come from `new_part` in the order of [`Packed::parts`].
    pub(super) fn unpack_new(&mut self, ty: &Type, new_part: NewPart) -> Lifted {
        let packed = new_packed(&mut self.graph, ty, new_part);
        self.unpack(&packed)
    }

    pub(super) fn unpack(&mut self, packed: &Packed) -> Lifted {
        match packed {
            Packed::Scalar(value) => Lifted::Scalar(*value),
            Packed::Tuple(fields) => Lifted::Tuple(fields.iter().map(|field| self.unpack(field)).collect()),
            Packed::Array(len, columns) => {
                let start = self.graph.literal(0u64);
                Lifted::Array(self.window(Source::Stored(columns.clone()), start, *len))
            }
        }
    }

    /// Stores a value of the root. What is in buffers already, in order, stays where it is.
    pub(super) fn pack(&mut self, value: &Lifted, context: Context) -> Packed {
        self.in_block(context.block, |this| match value {
            Lifted::Scalar(value) => Packed::Scalar(*value),
            Lifted::Tuple(fields) => Packed::Tuple(fields.iter().map(|field| this.pack(field, context)).collect()),
            Lifted::Array(array) => {
                let (opening, element) = this.elements(context, *array);
                Packed::Array(
                    this.graph.size(opening.axis),
                    this.pack_elements(&element, context.on(opening.axis), opening.axis),
                )
            }
        })
    }

    /// Stores `value` for each element of the context, as one array. Also gives each element's position in that.
    pub(super) fn pack_each(&mut self, value: &Lifted, context: Context) -> (Packed, ValueId) {
        self.in_block(context.block, |this| {
            let axis = if context.guard.is_none() && context.axis != ROOT {
                context.axis
            } else {
                let keep = context.guard.unwrap_or_else(|| this.graph.literal(true));
                let extent = this.graph.cast(ScalarType::U64, keep);
                this.graph.axis(context.axis, extent)
            };
            let packed = Packed::Array(this.graph.size(axis), this.pack_elements(value, context, axis));
            (packed, this.graph.first_position(context.axis, axis))
        })
    }

    /// Stores `element` at the positions of `axis`, which has the elements of the context at which its guard holds.
    fn pack_elements(&mut self, element: &Lifted, context: Context, axis: AxisId) -> Columns {
        match element {
            Lifted::Scalar(x) => Columns::Scalars(self.graph.store(*x, axis)),
            Lifted::Tuple(fields) => {
                Columns::Tuples(fields.iter().map(|field| self.pack_elements(field, context, axis)).collect())
            }
            Lifted::Array(row) => {
                // Where the guard is false the row is empty, so its elements are in order as they are.
                let (opening, element) = self.elements(context, *row);
                let mut descriptor = self.graph.descriptor_from(context.axis, opening.axis);
                if axis != context.axis {
                    let own = self.graph.position(context.axis);
                    let length = self.graph.length(descriptor, own);
                    let rows = self.graph.axis(axis, length);
                    descriptor = self.graph.descriptor(rows);
                }
                Columns::Rows(
                    descriptor,
                    Box::new(self.pack_elements(&element, context.on(opening.axis), opening.axis)),
                )
            }
        }
    }
}

pub(super) fn new_packed(graph: &mut Graph, ty: &Type, new_part: NewPart) -> Packed {
    match ty {
        Type::Scalar(ty) => Packed::Scalar(new_part(graph, Kind::Scalar(*ty))),
        Type::Tuple(fields) => Packed::Tuple(fields.iter().map(|field| new_packed(graph, field, new_part)).collect()),
        Type::Array(element) => Packed::Array(new_part(graph, SIZE), new_columns(graph, element, new_part)),
    }
}

fn new_columns(graph: &mut Graph, element: &Type, new_part: NewPart) -> Columns {
    match element {
        Type::Scalar(ty) => Columns::Scalars(new_part(graph, Kind::Buffer(*ty))),
        Type::Tuple(fields) => {
            Columns::Tuples(fields.iter().map(|field| new_columns(graph, field, new_part)).collect())
        }
        Type::Array(inner) => {
            Columns::Rows(new_part(graph, Kind::Descriptor), Box::new(new_columns(graph, inner, new_part)))
        }
    }
}
