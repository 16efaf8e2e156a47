//! From formulas to nodes.

use super::formula::{Form, FormulaId, Formulas, Var};
use super::term::{Binder, loops};
use crate::nested::{Args, NodeId, Op};
use crate::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

impl Formulas<'_> {
    /// The node for a formula with no free indices.
    pub fn emit(&self, id: FormulaId) -> NodeId {
        Emitter::new(self).node(id)
    }

    /// A table of what `f` makes of `operands` all over `scope`. It is blank where a guard is false.
    pub fn table(&self, scope: &[Binder], operands: &[FormulaId], f: impl FnOnce(&[NodeId]) -> NodeId) -> NodeId {
        Emitter::new(self).nest(scope, operands, f)
    }

    /// The entry of such a table at the indices of `scope`.
    pub fn compute(
        &mut self,
        scope: &[Binder],
        operands: &[FormulaId],
        f: impl FnOnce(&[NodeId]) -> NodeId,
    ) -> FormulaId {
        let table = self.node(self.table(scope, operands, f));
        loops(scope).into_iter().fold(table, |rows, var| {
            let index = self.var(var);
            self.at(rows, index)
        })
    }

    /// Whether `id` is arithmetic on an entry of a table over `vars`, and on two or more other reads.
    pub fn computes_on_table(&self, id: FormulaId, vars: &[Var]) -> bool {
        let reads = self.reads(id, vars);
        reads.len() > 2 && reads.into_iter().any(|read| self.table_of(read, vars).is_some())
    }

    /// Whether `id` is arithmetic on an entry of one of `tables`, which are over `vars`.
    pub fn computes_on(&self, id: FormulaId, vars: &[Var], tables: &[FormulaId]) -> bool {
        let is_entry = |read| self.table_of(read, vars).is_some_and(|table| tables.contains(&table));
        !tables.is_empty() && !is_entry(id) && self.reads(id, vars).into_iter().any(is_entry)
    }

    /// The table that has `entry` at the indices `vars`.
    pub fn table_of(&self, entry: FormulaId, vars: &[Var]) -> Option<FormulaId> {
        let table = vars.iter().try_rfold(entry, |part, &var| match (self[part].form, &self[part].args[..]) {
            (Form::Apply(Op::At), &[rows, index]) if self[index].form == Form::Var(var) => Some(rows),
            _ => None,
        });
        table.filter(|&table| matches!(self[table].form, Form::Node(_)))
    }

    /// The reads in `id` that vary with `vars`.
    fn reads(&self, id: FormulaId, vars: &[Var]) -> Vec<FormulaId> {
        let (mut reads, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![id]);
        while let Some(id) = pending.pop() {
            match self[id].form {
                _ if !self.mentions(id, vars) || !seen.insert(id) => {}
                Form::Apply(Op::At) => reads.push(id),
                _ => pending.extend(&self[id].args),
            }
        }
        reads
    }

    /// `id`, computed once for each index of `scope`, however often it is used.
    pub fn tabulate(&mut self, scope: &[Binder], id: FormulaId) -> FormulaId {
        self.compute(scope, &[id], |value| value[0])
    }
}

struct Emitter<'a> {
    formulas: &'a Formulas<'a>,
    indices: FxHashMap<Var, NodeId>,
    /// An entry is stale once its region has been closed.
    nodes: FxHashMap<FormulaId, NodeId>,
}

impl<'a> Emitter<'a> {
    fn new(formulas: &'a Formulas<'a>) -> Self {
        Self { formulas, indices: FxHashMap::default(), nodes: FxHashMap::default() }
    }

    fn nest(&mut self, scope: &[Binder], operands: &[FormulaId], f: impl FnOnce(&[NodeId]) -> NodeId) -> NodeId {
        let b = self.formulas.b;
        match *scope {
            [] => f(&operands.iter().map(|&operand| self.node(operand)).collect::<Args>()),
            [Binder::Guard(condition), ref inner @ ..] => {
                b.or_blank(self.node(condition), || self.nest(inner, operands, f))
            }
            [Binder::Loop(var, len), ref inner @ ..] => {
                if inner.is_empty() {
                    self.read_rows(operands, var);
                }
                self.generate(var, len, |this| this.nest(inner, operands, f))
            }
        }
    }

    /// Reads, before the loop of `var`, the rows that `operands` read in it at the index of an outer loop. The flattener
    /// stores a table that is made from rows of its own, such as one for each node, sooner than compute it for each edge.
    fn read_rows(&mut self, operands: &[FormulaId], var: Var) {
        let (formulas, mut seen, mut pending) = (self.formulas, FxHashSet::default(), operands.to_vec());
        while let Some(id) = pending.pop() {
            let Form::Apply(_) = formulas[id].form else { continue };
            if formulas.mentions(id, &[var]) && seen.insert(id) {
                pending.extend(&formulas[id].args);
            } else if formulas[id].ty.element().is_some() && !seen.contains(&id) && self.is_own_row(id) {
                self.node(id);
            }
        }
    }

    fn is_own_row(&self, id: FormulaId) -> bool {
        let formula = &self.formulas[id];
        let is_index = |index| matches!(self.formulas[index].form, Form::Var(_));
        formula.node.is_some()
            || formula.form == Form::Apply(Op::At) && is_index(formula.args[1]) && self.is_own_row(formula.args[0])
    }

    fn generate(&mut self, var: Var, len: FormulaId, element: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        self.formulas.b.generate(self.node(len), |index| {
            self.indices.insert(var, index);
            element(self)
        })
    }

    fn node(&mut self, id: FormulaId) -> NodeId {
        let (formula, b) = (&self.formulas[id], self.formulas.b);
        if let Some(node) = formula.node.or(self.nodes.get(&id).copied().filter(|&node| b.is_visible(node))) {
            return node;
        }
        let (args, site) = (&formula.args, b.site());
        b.set_site(formula.site);
        let node = with_stack(|| match formula.form {
            Form::Node(node) => node,
            Form::Var(var) => self.indices[&var],
            Form::Apply(op) => b.apply(op, &args.iter().map(|&arg| self.node(arg)).collect::<Args>()),
            Form::Branch => {
                let condition = self.node(args[0]);
                let sides = [args[1], args[2]].map(|side| b.region(&[], |_| self.node(side)));
                b.apply_with(Op::Cond, &[condition], &sides)
            }
            Form::When => b.or_blank(self.node(args[0]), || self.node(args[1])),
            Form::Generate(var) => self.generate(var, args[0], |this| this.node(args[1])),
            Form::Map(map) => {
                args.iter().fold(self.formulas.maps[&map].table, |rows, &index| b.read(rows, self.node(index)))
            }
        });
        b.set_site(site);
        self.nodes.insert(id, node);
        node
    }
}
