//! Prints reductions and scans: their operators, their loops within a thread, and the `Fold` struct of a pass.

use super::column_types;
use super::function::{Context, Function};
use super::scalars::{literal, reduction};
use flatwork_lifting::flat::{Fold, Op, Program, ValueId};
use flatwork_segmented::{Reduction, ScalarType, ScalarValue};

pub(super) fn kind_of(op: Op) -> Fold {
    let (Op::Fold(fold, _) | Op::FoldWith(fold)) = op else { unreachable!("{op:?} is not a fold") };
    fold
}

/// A part of a fold in progress.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Plain(ScalarType),
    /// A sum of `f32`, which is carried from tile to tile in `f64`.
    Sum,
    /// Where the best element is. Within a tile, the low half of its position is enough.
    Position,
}

impl Column {
    pub fn of(flat: &Program, id: ValueId) -> Vec<Self> {
        match flat[id].op {
            Op::Fold(_, Reduction::Sum) if flat[id].ty() == ScalarType::F32 => vec![Self::Sum],
            Op::Fold(_, op) if op.finds_position() => vec![Self::Plain(flat[flat[id].args[1]].ty()), Self::Position],
            _ => column_types(flat, id).into_iter().map(Self::Plain).collect(),
        }
    }

    /// Its type within a tile, and in a carry.
    pub fn types(self) -> [ScalarType; 2] {
        match self {
            Self::Plain(ty) => [ty; 2],
            Self::Sum => [ScalarType::F32, ScalarType::F64],
            Self::Position => [ScalarType::U32, ScalarType::U64],
        }
    }
}

/// The columns of the fold of no elements.
fn identity(flat: &Program, id: ValueId) -> Vec<ScalarValue> {
    let types =
        Column::of(flat, id).into_iter().map(|column| column.types()[usize::from(matches!(column, Column::Position))]);
    match flat[id].op {
        Op::Fold(_, op) if !op.finds_position() => types.map(|ty| op.identity(ty)).collect(),
        _ => types.map(|ty| ScalarValue::from_bits(ty, 0)).collect(),
    }
}

impl Function<'_, '_> {
    /// The columns of the fold of one element, which is at `place`.
    pub fn term(&mut self, id: ValueId, place: &str) -> Vec<String> {
        match self.flat[id].op {
            Op::Fold(_, op) if op.finds_position() => vec![self.value(self.flat[id].args[1]), place.into()],
            Op::Fold(..) => vec![self.value(self.flat[id].args[1])],
            _ => self.values(self.flat[id].fold_operands().0),
        }
    }

    /// Sets `total` to the fold of `a` and then `b`, or if `alone` holds to `b`.
    fn combine(&mut self, id: ValueId, total: &[String], [a, b]: [&[String]; 2], alone: Option<&str>) {
        let value = &self.flat[id];
        if let Some(alone) = alone {
            self.in_scope(None, &format!("if ({alone})"), |this| this.assign(total, b));
        }
        let head = alone.map(|alone| format!("if (!({alone}))")).unwrap_or_default();
        let Op::Fold(_, op) = value.op else {
            return self.in_scope(Some(value.args[1]), &head, |this| {
                let results = this.apply(id, &[a, b].concat());
                this.assign(total, &results);
            });
        };
        let results = match op {
            Reduction::ArgMin | Reduction::ArgMax => {
                let wins =
                    format!("is_new_{}({}, {})", if op == Reduction::ArgMin { "min" } else { "max" }, a[0], b[0]);
                a.iter().zip(b).map(|(a, b)| format!("{wins} ? {b} : {a}")).collect()
            }
            _ => vec![reduction(op, self.flat[value.args[1]].ty(), &a[0], &b[0])],
        };
        self.in_scope(None, &head, |this| this.assign(total, &results));
    }

    /// Declares, in `scope`, the total of a fold that one thread makes.
    pub fn accumulator(&mut self, id: ValueId, scope: usize) -> Vec<String> {
        identity(self.flat, id).into_iter().map(|x| self.variable(scope, x.ty(), literal(x))).collect()
    }

    pub fn accumulate(&mut self, id: ValueId, total: &[String], index: &str) {
        let term = self.term(id, index);
        self.combine(id, total, [total, &term], Some(&format!("{index} == 0")));
    }

    /// Gives `id` its value, from the columns of its total. A search keeps only the index.
    pub fn bind_total(&mut self, id: ValueId, mut total: Vec<String>) {
        let results = total.split_off(total.len() - column_types(self.flat, id).len());
        self.bind(id, results);
    }

    /// Gives each of `folds` its value, from the `total` that the template hands to `finish`.
    pub fn unpack(&mut self, folds: &[ValueId]) {
        for (&id, fields) in folds.iter().zip(fields(self.flat, folds, "total")) {
            let mut total = Vec::new();
            for ((field, empty), column) in fields.iter().zip(identity(self.flat, id)).zip(Column::of(self.flat, id)) {
                let value = match column {
                    Column::Position => format!("{field} - {}", self.row_start(self.flat[id].args[0])),
                    _ => format!("{}({field})", empty.ty()),
                };
                total.push(self.variable(0, empty.ty(), format_args!("is_empty ? {} : {value}", literal(empty))));
            }
            self.bind_total(id, total);
            self.keep_value(id);
        }
    }
}

/// The fields of the struct `name` that belong to each of `folds`.
pub(super) fn fields(flat: &Program, folds: &[ValueId], name: &str) -> Vec<Vec<String>> {
    let mut numbers = 0..;
    let mut fields_of =
        |id| Column::of(flat, id).iter().zip(&mut numbers).map(|(_, k)| format!("{name}.c{k}")).collect();
    folds.iter().map(|&id| fields_of(id)).collect()
}

/// The body of a pass's `combine`.
pub(super) fn operator(context: &mut Context, within: Option<usize>, folds: &[ValueId]) -> String {
    let [total, a, b] = ["total", "a", "b"].map(|name| fields(context.setting.flat, folds, name));
    let mut function = Function::new(context, within, true);
    for (k, &id) in folds.iter().enumerate() {
        function.combine(id, &total[k], [&a[k], &b[k]], None);
    }
    let [row, rest] = function.into_code();
    let outer = if row.contains("outer") { "        u64 outer = p.launch.lanes.divide(at.row);\n" } else { "" };
    format!("{outer}{row}{rest}")
}
