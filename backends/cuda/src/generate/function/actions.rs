//! Prints what a function does whether or not a value asks for it: checks, stores and loops.

use super::{Function, Scope};
use crate::generate::folds::kind_of;
use crate::generate::passes::{Action, Body};
use crate::generate::scalars::success;
use crate::generate::{Kept, Moment, Param, Temporary, column_types};
use flatwork_lifting::flat::{AxisId, Fold, Kind, Op, ValueId};
use flatwork_lifting::plan::Extent;
use flatwork_segmented::ScalarType;

impl Function<'_, '_> {
    pub fn run(&mut self, actions: &[Action]) {
        for action in actions {
            match *action {
                Action::Compute(id) if self.flat[id].op.scans() => self.inline_scan(id),
                Action::Compute(id) => self.mention(id),
                Action::Store(id) => {
                    let x = self.value(self.flat[id].args[1]);
                    self.store(Param::Store(id), self.flat[id].args[0], &x);
                }
                Action::Row => {
                    let axis = self.base;
                    self.keep(Temporary { kept: Kept::Row, axis, ty: ScalarType::U64 }, |this| this.row(axis));
                }
                Action::Extent(axis, moment) => self.keep_extent(axis, moment),
                Action::Loop(ref body, ref reductions) => self.inline_loop(body, reductions),
            }
        }
    }

    fn effect(&mut self, statement: String) {
        self.context.facts.has_effects = true;
        self.line(self.innermost(), statement);
    }

    fn keep(&mut self, temporary: Temporary, value: impl FnOnce(&mut Self) -> String) {
        if let Some(is_written) = self.context.wanted.get_mut(&temporary) {
            *is_written = true;
            let x = value(self);
            self.store(Param::Temporary(temporary), temporary.axis, &x);
        }
    }

    fn store(&mut self, target: Param, axis: AxisId, x: &str) {
        let target = self.param(target);
        let statement = match axis == self.base {
            true => format!("at.store({target}, {x});"),
            false => format!("if (at.exists()) {target}[{}] = {x};", self.position(axis)),
        };
        self.effect(statement);
    }

    /// Keeps those columns of `id` that later passes want.
    pub fn keep_value(&mut self, id: ValueId) {
        for (column, ty) in column_types(self.flat, id).into_iter().enumerate() {
            let temporary = Temporary { kept: Kept::Value(id, column), axis: self.flat[id].axis, ty };
            self.keep(temporary, |this| this.column(id, column));
        }
    }

    fn keep_extent(&mut self, axis: AxisId, moment: usize) {
        let (Extent::Computed(extent) | Extent::Subset(extent)) = self.context.axes[&axis].extent else {
            unreachable!("{axis} has a descriptor")
        };
        let temporary = Temporary { kept: Kept::Extent(axis), axis: self.base, ty: ScalarType::U64 };
        self.context.wanted.insert(temporary, false);
        self.keep(temporary, |this| {
            format!("!ok || is_moot(p.launch.status, {}) ? 0 : {}", this.moment(moment), this.value(extent))
        });
    }

    /// Names a moment of the element at hand, in the innermost loop.
    fn moment(&mut self, moment: usize) -> String {
        let (Scope { within, key, .. }, loops) = (&self.scopes[self.innermost()], &self.context.outline.loops);
        let table = &mut self.context.facts.loops;
        for number in std::iter::successors(*within, |&inner| loops[inner].parent.map(|(outer, _)| outer)) {
            table.extend((!table.contains(&number)).then_some(number));
        }
        let entry = table.iter().position(|&number| Some(number) == *within).expect("the root has no moments");
        format!("Moment{{p.loops, {entry}, {key}, {moment}}}")
    }

    /// The moment of `id`, and its first word, if the innermost loop answers for it.
    fn moment_of(&self, id: ValueId) -> Option<(usize, usize)> {
        let &(within, moment) = self.context.outline.moments.get(&id)?;
        let Moment::Operation(_, slot) = self.context.outline.loops[within].moments[moment] else { return None };
        (Some(within) == self.scopes[self.innermost()].within).then_some((moment, slot))
    }

    fn mention(&mut self, id: ValueId) {
        self.own.insert(id);
        let value = &self.flat[id];
        match (self.moment_of(id), value.op) {
            (None, _) => {}
            (Some((moment, _)), Op::Print(_)) => {
                let (args, Scope { within, key, .. }) = (self.values(&value.args), &self.scopes[self.innermost()]);
                let scalars: String = args[1..].iter().map(|x| format!(", to_bits({x})")).collect();
                let line = format!("const u64 line[] = {{{}, {moment}, {key}{scalars}}};", within.unwrap_or(0));
                let print = format!("print(p.launch.status, line, {});", 2 + args.len());
                self.effect(format!("if (at.is_real && at.exists() && ok && {}) {{ {line} {print} }}", args[0]));
            }
            // Its body may fail, though nothing wants its results.
            (Some(_), Op::Iterate) => _ = self.value(id),
            (Some((moment, slot)), _) => self.check(id, moment, slot),
        }
        if value.kind != Kind::Checked {
            self.keep_value(id);
        }
    }

    fn check(&mut self, id: ValueId, moment: usize, slot: usize) {
        let (flat, value) = (self.flat, &self.flat[id]);
        let (_, operands) = value.fault(flat).expect("only what can fail is checked");
        let passes = success(value.op, flat[value.args[0]].ty(), &self.values(&value.args));
        let passes = self.variable(self.innermost(), "bool", passes);
        let bits: String = self.values(operands).iter().map(|x| format!("to_bits({x}), ")).collect();
        let fail = format!("fail(p.launch.status, {}, {slot}, operands, {});", self.moment(moment), operands.len());
        self.effect(format!("if (CAREFUL && ok && !{passes}) {{ const u64 operands[] = {{{bits}0}}; {fail} }}"));
        self.effect(format!("ok &= {passes};"));
        self.context.facts.can_fail = true;
    }

    /// The results of the operator, or the body, of `id`.
    pub fn apply(&mut self, id: ValueId, operands: &[String]) -> Vec<String> {
        for inner in self.flat.operator_of(id) {
            match self.flat[inner].op {
                Op::Operand(index) => self.bind(inner, vec![operands[index as usize].clone()]),
                _ => self.mention(inner),
            }
        }
        self.values(self.flat[id].fold_operands().1)
    }

    /// Sets variables to values that may name those same variables.
    pub fn assign(&mut self, variables: &[String], values: &[String]) {
        let scope = self.innermost();
        let copies: Vec<_> = values.iter().map(|x| self.variable(scope, "auto", x)).collect();
        variables
            .iter()
            .zip(copies)
            .for_each(|(variable, copy)| self.line(scope, format_args!("{variable} = {copy};")));
    }

    pub(super) fn iterate(&mut self, id: ValueId, scope: usize) -> Vec<String> {
        let initial = self.values(self.flat[id].fold_operands().0);
        let types = column_types(self.flat, id);
        let state: Vec<_> = types.iter().zip(initial).map(|(ty, x)| self.variable(scope, ty, x)).collect();
        // The loop stands on its own axis, even if an inner one is the first to ask for it.
        let inner = self.scopes.split_off(scope + 1);
        let within = self.scopes[scope].within.expect("the host runs the root's loops");
        let moment = self.moment_of(id).map_or(self.context.outline.loops[within].moments.len(), |(moment, _)| moment);
        let is_moot = format!("is_moot(p.launch.status, {})", self.moment(moment));
        let head = format!("for (u32 round = 1; {} && ok && (round % PATIENCE || !{is_moot}); round++)", state[0]);
        self.in_scope(Some(self.flat[id].args[1]), &head, |this| {
            let next = this.apply(id, &state);
            this.assign(&state, &next);
        });
        self.scopes.extend(inner);
        self.context.facts.has_loops = true;
        state
    }

    fn inline_loop(&mut self, body: &Body, reductions: &[ValueId]) {
        let (outer, within) = (self.innermost(), body.within.expect("an inline body is in a loop"));
        let (axis, outer_key) = (self.context.outline.loops[within].axis, self.scopes[outer].key.clone());
        let index = format!("i{outer}");
        let (head, key) = match self.context.axes[&axis].extent {
            Extent::Uniform(width) => {
                let width = self.value(width);
                (
                    format!("for (u64 {index} = 0; {index} < {width}; {index}++)"),
                    format!("({outer_key} * {width} + {index})"),
                )
            }
            Extent::Described(descriptor) => {
                let row = self.position(self.flat[axis].axis);
                (format!("if (u64 {index} = 0; {})", self.of_descriptor(descriptor, "has", &row)), outer_key)
            }
            Extent::Subset(keep) | Extent::Computed(keep) => {
                (format!("if (u64 {index} = 0; {})", self.value(keep)), outer_key)
            }
        };
        let totals: Vec<_> = reductions.iter().map(|&id| self.accumulator(id, outer)).collect();
        let scope = Scope { axis: Some(axis), within: Some(within), index: index.clone(), key, ..Scope::default() };
        self.enter(scope, &head, |this| {
            this.run(&body.actions);
            reductions.iter().zip(&totals).for_each(|(&id, total)| this.accumulate(id, total, &index));
        });
        for (&id, total) in reductions.iter().zip(totals) {
            self.bind_total(id, total);
            self.keep_value(id);
        }
    }

    fn inline_scan(&mut self, id: ValueId) {
        let scope = self.innermost();
        let (total, index) = (self.accumulator(id, scope - 1), self.scopes[scope].index.clone());
        let copy = |this: &mut Self| total.iter().map(|x| this.variable(scope, "auto", x)).collect();
        let before = copy(self);
        self.accumulate(id, &total, &index);
        let result = if kind_of(self.flat[id].op) == Fold::Exclusive { before } else { copy(self) };
        self.bind(id, result);
    }
}
