//! Formulas: expressions in the indices of loops. They stand in no region, so loops can be reordered around them.

use crate::nested::{Builder, NodeId, Op, RegionId};
use crate::{Id, Site, Table, ids::ids, with_stack};
use flatwork_segmented::{BinaryOp, Reduction, ScalarType, ScalarValue, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

ids! {
    FormulaId "formula",
}

/// The index of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Var {
    /// That of a region of the function.
    Of(RegionId),
    Fresh(u32),
}

pub(super) type Vars = SmallVec<[Var; 4]>;

/// What a formula does with its `(operands)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// A node that the open region can use.
    Node(NodeId),
    Var(Var),
    /// An operation with no regions.
    Apply(Op),
    /// `(condition, yes, no)`. Only the side that is taken is computed.
    Branch,
    /// `(condition, value)`: a branch whose other side is blank.
    When,
    /// `(len, element)`: a map. Nothing is ever substituted in it.
    Generate(Var),
    /// `(index of each loop around it...)`: a map of the function, which is among [`Formulas::maps`].
    Map(NodeId),
}

pub(super) struct Formula {
    pub form: Form,
    pub args: SmallVec<[FormulaId; 3]>,
    pub ty: Type,
    /// The free indices.
    pub vars: Vars,
    /// A node that the open region can use in its place.
    pub node: Option<NodeId>,
    pub site: Site,
}

/// What is known of a map of the function.
#[derive(Clone)]
pub(super) struct MapInfo {
    /// Holds the map, for all indices of the loops around it.
    pub table: NodeId,
    /// The indices of those loops, and then its own.
    pub vars: Vars,
    pub len: FormulaId,
    pub body: RegionId,
}

/// Equal formulas have one id.
pub(super) struct Formulas<'b> {
    pub b: &'b Builder,
    all: Table<FormulaId, Formula>,
    known: FxHashMap<(Form, SmallVec<[FormulaId; 3]>), FormulaId>,
    pub maps: FxHashMap<NodeId, MapInfo>,
    fresh: u32,
}

impl std::ops::Index<FormulaId> for Formulas<'_> {
    type Output = Formula;

    fn index(&self, id: FormulaId) -> &Formula {
        &self.all[id]
    }
}

impl<'b> Formulas<'b> {
    pub fn new(b: &'b Builder) -> Self {
        Self { b, all: Table::default(), known: FxHashMap::default(), maps: FxHashMap::default(), fresh: 0 }
    }

    pub fn fresh(&mut self) -> Var {
        self.fresh += 1;
        Var::Fresh(self.fresh)
    }

    /// Notes that the visible `node` has the value of `id`.
    pub fn equate(&mut self, id: FormulaId, node: NodeId) {
        self.all[id].node.get_or_insert(node);
    }

    pub fn make(&mut self, form: Form, args: &[FormulaId]) -> FormulaId {
        if let Some(simpler) = self.simplify(form, args) {
            return simpler;
        }
        let next = self.all.next_id();
        let id = *self.known.entry((form, args.into())).or_insert(next);
        if id == next {
            let mut vars: Vars = args.iter().flat_map(|&arg| self[arg].vars.iter().copied()).collect();
            match form {
                Form::Var(var) => vars.push(var),
                Form::Generate(var) => vars.retain(|free| *free != var),
                _ => {}
            }
            vars.sort_unstable();
            vars.dedup();
            // Types are missing only after a mistake, when any will do.
            let ty = self.type_of(form, args).unwrap_or_else(|| Type::tuple([]));
            let node = if let Form::Node(node) = form { Some(node) } else { None };
            self.all.push(Formula { form, args: args.into(), ty, vars, node, site: self.b.site() });
        }
        id
    }

    fn simplify(&mut self, form: Form, args: &[FormulaId]) -> Option<FormulaId> {
        let first = &self[*args.first()?];
        match (form, first.form) {
            (Form::Apply(Op::Field(index)), Form::Apply(Op::Tuple)) => first.args.get(index as usize).copied(),
            (Form::Apply(Op::Len), Form::Map(map)) => Some(self.inside(args[0], self.maps[&map].len, &[])),
            (Form::Apply(Op::SameLength), _) if args[0] == args[1] => Some(args[0]),
            (Form::When, Form::Apply(Op::Literal(condition))) if condition.get() => Some(args[1]),
            (Form::When, _) if self.is_true(args[1]) => Some(args[0]),
            _ => None,
        }
    }

    fn type_of(&self, form: Form, args: &[FormulaId]) -> Option<Type> {
        let ty = |index: usize| &self[args[index]].ty;
        Some(match form {
            Form::Node(node) | Form::Map(node) => self.b.ty(node),
            Form::Var(_) | Form::Apply(Op::Len | Op::Bounds | Op::SameLength) => Type::SIZE,
            Form::Branch | Form::When | Form::Apply(Op::Select) => ty(1).clone(),
            Form::Generate(_) => ty(1).clone().array(),
            Form::Apply(Op::Literal(value)) => value.ty().into(),
            Form::Apply(Op::Tuple) => Type::tuple((0..args.len()).map(|index| ty(index).clone())),
            Form::Apply(Op::Field(index)) => ty(0).fields()?.get(index as usize)?.clone(),
            Form::Apply(Op::Binary(op)) => op.result(ty(0).scalar()?).into(),
            Form::Apply(Op::Cast(to) | Op::Narrow(to)) => to.into(),
            Form::Apply(Op::At | Op::Concat | Op::Reduce(_)) => ty(0).element()?.clone(),
            Form::Apply(Op::Bits) => {
                if ty(0).scalar()?.width() == 4 { ScalarType::U32 } else { ScalarType::U64 }.into()
            }
            Form::Apply(_) => ty(0).clone(),
        })
    }

    /// `part` of the definition of the [`Form::Map`] `array`, at the indices that it has and then `own`.
    pub fn inside(&mut self, array: FormulaId, part: FormulaId, own: &[FormulaId]) -> FormulaId {
        let Form::Map(map) = self[array].form else { unreachable!("it is a map") };
        let indices = self[array].args.iter().chain(own).copied();
        let pairs: SmallVec<[_; 4]> = self.maps[&map].vars.iter().copied().zip(indices).collect();
        self.substitute(part, &pairs)
    }

    /// `id`, with each of some indices replaced, all at once.
    pub fn substitute(&mut self, id: FormulaId, pairs: &[(Var, FormulaId)]) -> FormulaId {
        let mut done = pairs.iter().map(|&(var, new)| (self.var(var), new)).collect();
        self.replace(id, &pairs.iter().map(|&(var, _)| var).collect::<Vars>(), &mut done)
    }

    /// `id`, with the formulas that are keys of `done` replaced. Each of those mentions one of `vars`.
    pub fn replace(&mut self, id: FormulaId, vars: &[Var], done: &mut FxHashMap<FormulaId, FormulaId>) -> FormulaId {
        if !self.mentions(id, vars) {
            return id;
        }
        if let Some(&new) = done.get(&id) {
            return new;
        }
        let old = self[id].args.clone();
        let args: SmallVec<[_; 3]> = with_stack(|| old.iter().map(|&arg| self.replace(arg, vars, done)).collect());
        let new = self.remake(id, &args);
        done.insert(id, new);
        new
    }

    /// What `id` does, to other operands.
    pub fn remake(&mut self, id: FormulaId, args: &[FormulaId]) -> FormulaId {
        let (site, first_new) = (self[id].site, self.all.len());
        let new = self.make(self[id].form, args);
        if new.index() >= first_new && self[new].form == self[id].form {
            self.all[new].site = site;
        }
        new
    }

    pub fn mentions(&self, id: FormulaId, vars: &[Var]) -> bool {
        self[id].vars.iter().any(|var| vars.contains(var))
    }

    /// Whether more than `limit` parts of `id` vary with `var`; with none, are not nodes yet.
    pub fn is_longer_than(&self, id: FormulaId, var: Option<Var>, limit: usize) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![id]);
        while let Some(id) = pending.pop().filter(|_| seen.len() <= limit) {
            if var.map_or(self[id].node.is_none(), |var| self.mentions(id, &[var])) && seen.insert(id) {
                pending.extend(&self[id].args);
            }
        }
        seen.len() > limit
    }

    /// The integer that a position was before it was checked and converted.
    pub fn bare(&self, mut position: FormulaId) -> FormulaId {
        loop {
            match self[position].form {
                Form::Apply(Op::Bounds | Op::Narrow(_)) => {}
                Form::Apply(Op::Cast(_)) if self[self[position].args[0]].ty.scalar().is_some_and(|ty| ty.is_int()) => {}
                _ => return position,
            }
            position = self[position].args[0];
        }
    }

    /// The operands of `id`, if it applies `op`.
    pub fn operands(&self, id: FormulaId, op: BinaryOp) -> Option<[FormulaId; 2]> {
        (self[id].form == Form::Apply(Op::Binary(op))).then(|| [self[id].args[0], self[id].args[1]])
    }

    /// The value and the condition, if `id` requires one.
    pub fn required(&self, id: FormulaId) -> Option<(FormulaId, FormulaId)> {
        matches!(self[id].form, Form::Apply(Op::Require(_))).then(|| (self[id].args[0], self[id].args[1]))
    }

    pub fn at_least_one(&mut self, size: FormulaId) -> FormulaId {
        let one = self.literal(1u64);
        self.binary(BinaryOp::Max, size, one)
    }

    pub fn is_true(&self, id: FormulaId) -> bool {
        self[id].form == Form::Apply(Op::Literal(true.into()))
    }

    pub fn node(&mut self, node: NodeId) -> FormulaId {
        self.make(Form::Node(node), &[])
    }

    pub fn var(&mut self, var: Var) -> FormulaId {
        self.make(Form::Var(var), &[])
    }

    pub fn apply(&mut self, op: Op, args: &[FormulaId]) -> FormulaId {
        self.make(Form::Apply(op), args)
    }

    pub fn literal(&mut self, value: impl Into<ScalarValue>) -> FormulaId {
        self.apply(Op::Literal(value.into()), &[])
    }

    /// `value` in the type of the scalar `like`.
    pub fn number_like(&mut self, like: FormulaId, value: f64) -> FormulaId {
        self.literal(ScalarValue::from_float(self[like].ty.scalar().unwrap_or(ScalarType::F64), value))
    }

    pub fn binary(&mut self, op: BinaryOp, a: FormulaId, b: FormulaId) -> FormulaId {
        self.apply(Op::Binary(op), &[a, b])
    }

    pub fn field(&mut self, tuple: FormulaId, index: u32) -> FormulaId {
        self.apply(Op::Field(index), &[tuple])
    }

    pub fn len(&mut self, array: FormulaId) -> FormulaId {
        self.apply(Op::Len, &[array])
    }

    pub fn at(&mut self, array: FormulaId, position: FormulaId) -> FormulaId {
        self.apply(Op::At, &[array, position])
    }

    pub fn when(&mut self, condition: FormulaId, value: FormulaId) -> FormulaId {
        self.make(Form::When, &[condition, value])
    }

    /// `value` where `condition` holds, and zero elsewhere. Both are computed.
    pub fn masked(&mut self, condition: FormulaId, value: FormulaId) -> FormulaId {
        let zero = self.number_like(value, 0.0);
        self.apply(Op::Select, &[condition, value, zero])
    }

    pub fn is_positive(&mut self, len: FormulaId) -> FormulaId {
        let zero = self.literal(0u64);
        self.binary(BinaryOp::Ne, len, zero)
    }

    pub fn generate(&mut self, var: Var, len: FormulaId, element: FormulaId) -> FormulaId {
        self.make(Form::Generate(var), &[len, element])
    }

    pub fn reduce(&mut self, op: Reduction, var: Var, len: FormulaId, element: FormulaId) -> FormulaId {
        let elements = self.generate(var, len, element);
        self.apply(Op::Reduce(op), &[elements])
    }
}
