//! Prints one function of a pass. A value is printed when it is first asked for, in the scope of its axis.

mod actions;
mod places;

use super::passes::Outline;
use super::scalars::{literal, operation, stored};
use super::{Axis, Kept, Param, Setting, Temporary, Walk, column_types};
use flatwork_lifting::flat::{AxisId, Op, Program, ROOT, ValueId};
use flatwork_segmented::ScalarType;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::fmt::{Display, Write};

/// A value that costs no more than this is computed again, not kept.
const CHEAP: u32 = 8;

/// Temporaries, in the order in which they were first asked for, and whether a pass has been found to write each.
pub(super) type Wanted = IndexMap<Temporary, bool, FxBuildHasher>;

/// What the functions of one pass share.
pub(super) struct Context<'a> {
    pub setting: Setting<'a>,
    pub axes: &'a FxHashMap<AxisId, Axis>,
    pub outline: &'a Outline,
    /// What later passes read.
    pub wanted: &'a mut Wanted,
    pub facts: Facts,
}

/// What has been learnt of a pass by printing it.
#[derive(Default)]
pub(super) struct Facts {
    pub params: Vec<Param>,
    /// The loops that its failures name.
    pub loops: Vec<usize>,
    pub has_effects: bool,
    pub can_fail: bool,
    pub has_loops: bool,
    pub needs_row: bool,
}

pub(super) struct Function<'c, 'a> {
    pub context: &'c mut Context<'a>,
    pub flat: &'a Program,
    base: AxisId,
    /// The first is that of the axes above `base`, and unless that is wide its own too. The others are inline.
    scopes: Vec<Scope>,
    /// Whether `at` is an element of the pass, and not a row.
    is_element: bool,
    /// The values whose first mention is in this function.
    own: FxHashSet<ValueId>,
    names: usize,
}

#[derive(Default)]
struct Scope {
    axis: Option<AxisId>,
    /// The loop whose operations are checked here.
    within: Option<usize>,
    code: String,
    values: FxHashMap<ValueId, Vec<String>>,
    positions: FxHashMap<AxisId, String>,
    /// The variable of an inline loop.
    index: String,
    /// A number that rises from each element to the next, by which failures are ordered.
    key: String,
}

impl<'c, 'a> Function<'c, 'a> {
    pub fn new(context: &'c mut Context<'a>, within: Option<usize>, is_element: bool) -> Self {
        let axis = within.map_or(ROOT, |within| context.outline.loops[within].axis);
        let is_wide = context.axes.get(&axis).is_some_and(|axis| axis.walk != Walk::Flat);
        let key = if is_wide { "wide_position(p.launch, at)" } else { "at.position()" }.into();
        let own = Scope { axis: Some(axis), within, key, ..Scope::default() };
        let scopes = if is_wide { vec![Scope::default(), own] } else { vec![own] };
        Self {
            flat: context.setting.flat,
            context,
            base: axis,
            scopes,
            is_element,
            own: FxHashSet::default(),
            names: 0,
        }
    }

    /// What a wide function does once for a row, and the rest.
    pub fn into_code(mut self) -> [String; 2] {
        let rest = self.scopes.pop().map(|scope| scope.code);
        [self.scopes.pop().map(|scope| scope.code), rest].map(Option::unwrap_or_default)
    }

    fn scope_of(&self, axis: AxisId) -> usize {
        self.scopes.iter().rposition(|scope| scope.axis == Some(axis)).unwrap_or(0)
    }

    pub fn innermost(&self) -> usize {
        self.scopes.len() - 1
    }

    pub fn line(&mut self, scope: usize, text: impl Display) {
        _ = writeln!(self.scopes[scope].code, "{:1$}{text}", "", 4 * (scope + 2));
    }

    pub fn variable(&mut self, scope: usize, ty: impl Display, value: impl Display) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        self.line(scope, format_args!("{ty} {name} = {value};"));
        name
    }

    pub fn bind(&mut self, id: ValueId, columns: Vec<String>) {
        let scope = self.scope_of(self.flat[id].axis);
        self.scopes[scope].values.insert(id, columns);
    }

    /// Runs `print` in a new scope, which may be that of an inline `axis`, and is part of the same element of the same loop.
    pub fn in_scope<R>(&mut self, axis: Option<AxisId>, head: &str, print: impl FnOnce(&mut Self) -> R) -> R {
        let Scope { within, ref key, .. } = self.scopes[self.innermost()];
        self.enter(Scope { axis, within, key: key.clone(), ..Scope::default() }, head, print)
    }

    fn enter<R>(&mut self, scope: Scope, head: &str, print: impl FnOnce(&mut Self) -> R) -> R {
        self.scopes.push(scope);
        let printed = print(self);
        let code = self.scopes.pop().expect("it was just pushed").code;
        let outer = self.innermost();
        self.line(outer, format!("{head} {{").trim_start());
        self.scopes[outer].code.push_str(&code);
        self.line(outer, "}");
        printed
    }

    pub fn param(&mut self, param: Param) -> String {
        let params = &mut self.context.facts.params;
        let number = params.iter().position(|known| *known == param).unwrap_or_else(|| {
            params.push(param);
            params.len() - 1
        });
        format!("p.a{number}")
    }

    /// The scalar that an earlier pass has kept for the element at hand.
    fn kept(&mut self, temporary: Temporary) -> String {
        self.context.wanted.insert(temporary, false);
        let (array, position) = (self.param(Param::Temporary(temporary)), self.position(temporary.axis));
        self.variable(0, temporary.ty, format_args!("__ldg({array} + {position})"))
    }

    pub fn values(&mut self, ids: &[ValueId]) -> Vec<String> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn value(&mut self, id: ValueId) -> String {
        self.column(id, 0)
    }

    pub fn column(&mut self, id: ValueId, column: usize) -> String {
        let (axis, scope) = (self.flat[id].axis, self.scope_of(self.flat[id].axis));
        let known = self.scopes[scope].values.get(&id).and_then(|columns| columns.get(column));
        if let Some(name) = known.filter(|name| !name.is_empty()) {
            return name.clone();
        }
        if self.is_kept(id) {
            let name =
                self.kept(Temporary { kept: Kept::Value(id, column), axis, ty: column_types(self.flat, id)[column] });
            let columns = self.scopes[scope].values.entry(id).or_default();
            columns.resize(columns.len().max(column + 1), String::new());
            columns[column].clone_from(&name);
            return name;
        }
        // Operands are printed by recursion, and a chain of them may be of any length.
        let columns = stacker::maybe_grow(128 << 10, 2 << 20, || self.compute(id, scope));
        self.bind(id, columns.clone());
        columns[column].clone()
    }

    fn is_kept(&self, id: ValueId) -> bool {
        let (value, Context { axes, outline, .. }) = (&self.flat[id], &self.context);
        let has_temporaries = axes.get(&value.axis).is_some_and(|axis| axis.walk == Walk::Flat);
        if !has_temporaries || self.own.contains(&id) || outline.reloads.contains_key(&id) {
            return false;
        }
        let is_per_element = self.is_element && value.axis == self.base;
        matches!(value.op, Op::Fold(..) | Op::FoldWith(_) | Op::Iterate)
            || !is_per_element && outline.costs[&id] > CHEAP
    }

    fn compute(&mut self, id: ValueId, scope: usize) -> Vec<String> {
        let (flat, value) = (self.flat, &self.flat[id]);
        let (args, is_resident) = (&value.args, self.context.setting.resident.contains(&id));
        let expression = match value.op {
            _ if let Some(&buffer) = self.context.outline.reloads.get(&id) => self.load(buffer, value.axis),
            Op::Literal(x) => literal(x),
            _ if value.axis == ROOT && !is_resident => {
                format!("from_bits<{}>({})", value.ty(), self.param(Param::Scalar(id)))
            }
            Op::Fold(..) if is_resident => format!("__ldg({}.data)", self.param(Param::Buffer(id))),
            Op::After => return vec![self.value(args[0])],
            Op::Pick(column) => return vec![self.column(args[0], column as usize)],
            Op::Iterate => return self.iterate(id, scope),
            Op::Index => self.index(value.axis),
            Op::Position => return vec![self.position(value.axis)],
            Op::Start if self.is_wide_row(args[0], args[1]) => "at.position() - at.index".into(),
            Op::Start | Op::Length => {
                let row = self.value(args[1]);
                if value.op == Op::Start {
                    self.start(args[0], &row)
                } else {
                    self.of_descriptor(args[0], "length", &row)
                }
            }
            Op::Load => self.load(args[0], value.axis),
            Op::Read => {
                let position = self.value(args[1]);
                self.read(args[0], &position)
            }
            Op::ReadRun => {
                let (start, index) = (self.value(args[1]), self.index(value.axis));
                self.read(args[0], &format!("{start} + {index}"))
            }
            op => operation(op, flat[args[0]].ty(), value.ty(), &self.values(args)),
        };
        vec![self.variable(scope, value.ty(), expression)]
    }

    /// The scalar of `buffer` at the position of the element at hand on `axis`.
    fn load(&mut self, buffer: ValueId, axis: AxisId) -> String {
        if axis == self.base {
            return format!("at.load({})", self.param(Param::Buffer(buffer)));
        }
        let position = self.position(axis);
        self.read(buffer, &position)
    }

    fn read(&mut self, buffer: ValueId, position: &str) -> String {
        let buffer = self.param(Param::Buffer(buffer));
        if self.scopes[0].axis.is_none() {
            format!("{buffer}.shareable({position})")
        } else {
            format!("{buffer}[{position}]")
        }
    }
}

/// The declaration of a pass's parameter.
pub(super) fn declaration(flat: &Program, param: &Param, name: &str) -> String {
    let pointer = |ty: ScalarType| format!("{}* {name}", stored(ty));
    match *param {
        Param::Scalar(_) => format!("u64 {name}"),
        Param::Divisor(_) => format!("Divisor {name}"),
        Param::Buffer(id) => format!("Buffer<{}> {name}", stored(flat[id].ty())),
        Param::Descriptor(_) | Param::Rows(_) => format!("Rows {name}"),
        Param::Store(id) => pointer(flat[id].ty()),
        Param::Temporary(temporary) => pointer(temporary.ty),
        Param::Loops(ref loops) => format!("Loop loops[{}]", loops.len()),
    }
}
