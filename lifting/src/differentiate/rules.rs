//! How each operation hands its terms on to its operands.

use super::Sweep;
use super::formula::{Form, FormulaId, Var};
use super::term::{Binder, Position, Reach, Step, Term, loops};
use crate::nested::{Builder, Mark, Node, NodeId, Op};
use flatwork_segmented::BinaryOp::*;
use flatwork_segmented::{Error, ErrorKind, Reduction};

/// More terms than this are added up before they can split again, which they might do at each of a chain of views.
const MAX_TERMS: usize = 12;
/// How many offsets may be added to an index that is still seen as one.
const MAX_OFFSETS: usize = 3;

impl Sweep<'_> {
    pub(super) fn visit(&mut self, id: NodeId, terms: Vec<Term>) {
        let node = &self.b.node(id);
        self.b.set_site(node.site);
        let scope = &self.scope(id);
        let terms = self.gather_terms(id, node, scope, terms);
        match node.op {
            Op::Unary(_) | Op::Binary(_) | Op::Cast(_) => {
                let mut gradient = self.scalar(scope, &terms);
                // Both operands would compute it again, and there is room for a table of this size.
                let splits = node.args.iter().filter(|arg| self.active.contains(arg)).count() > 1;
                if splits && self.f.computes_on(gradient, &loops(scope), &self.kept) {
                    gradient = self.keep(scope, gradient);
                }
                self.arithmetic(id, node, scope, gradient);
            }
            Op::Kept => {
                let gradient = self.total(scope, &terms).expect("a node is visited for its terms");
                let gradient = self.keep(scope, gradient);
                self.send(node.args[0], Term::new(scope, gradient));
            }
            Op::Reduce(op) => self.reduction(op, node, scope, &terms),
            Op::Concat => self.concat(id, node, scope, terms),
            Op::PrefixSum | Op::ScatterAdd | Op::ScatterExtreme(_) | Op::Scatter | Op::Sort => {
                let gradient = self.tabulated(id, scope, terms);
                self.whole_arrays(node, scope, gradient);
            }
            Op::Mark(Mark::Rule) => {
                let gradient = self.tabulated(id, scope, terms);
                self.custom(id, node, scope, gradient);
            }
            Op::While | Op::Mark(Mark::Trace) | Op::ReduceWith | Op::ScanWith => {
                let gradient = self.tabulated(id, scope, terms);
                self.chain(id, node, scope, gradient);
            }
            Op::Fix | Op::Recurse => {
                let message = "a gradient cannot pass through `fix`: use a loop, `custom_gradient` or `stop_gradient`";
                self.b.fail(Error::new(ErrorKind::Limit, message));
            }
            _ => terms.into_iter().for_each(|term| self.pass_on(id, node, scope, term)),
        }
    }

    /// Forgets the views that the terms have left, and adds up those that are about to split.
    fn gather_terms(&mut self, id: NodeId, node: &Node, scope: &[Binder], mut terms: Vec<Term>) -> Vec<Term> {
        let vars = loops(scope);
        terms.iter_mut().for_each(|term| term.views.retain(|(var, _)| vars.contains(var)));
        if node.op == Op::At && node.ty.scalar().is_some() && !vars.is_empty() {
            // The gradient of a number is finished on the axis where it is read, if that is where its loops are summed,
            // or if it comes from a table of that size anyway.
            let is_due =
                |term: &Term| !loops(&term.beyond(scope)).is_empty() || self.f.computes_on_table(term.value, &vars);
            if terms.iter().all(|term| term.views.is_empty() && is_due(term)) {
                let total = self.total(scope, &terms).expect("a node is visited for its terms");
                let is_kept = self.f.computes_on(total, &vars, &self.kept);
                let entry = if is_kept { self.keep(scope, total) } else { self.f.tabulate(scope, total) };
                return vec![Term::new(scope, entry)];
            }
        }
        let limit = if node.ty.scalar().is_some() { 1 } else { MAX_TERMS };
        if terms.len() <= limit || !matches!(node.op, Op::Select | Op::Cond | Op::Map) {
            return terms;
        }
        let (mut in_views, own): (Vec<_>, _) = terms.into_iter().partition(|term| !term.views.is_empty());
        if node.ty.scalar().is_some() && !own.is_empty() {
            in_views.push(Term::new(scope, self.scalar(scope, &own)));
        } else if !own.is_empty() {
            let gradient = self.tabulated(id, scope, own);
            in_views.extend(self.take_apart(scope, gradient));
        }
        in_views
    }

    fn tabulated(&mut self, id: NodeId, scope: &[Binder], terms: Vec<Term>) -> FormulaId {
        let gradient = self.whole(id, scope, terms);
        self.f.tabulate(scope, gradient)
    }

    /// `gradient`, from a table that its readers do not compute again.
    fn keep(&mut self, scope: &[Binder], gradient: FormulaId) -> FormulaId {
        let kept = self.f.apply(Op::Kept, &[gradient]);
        let entry = self.f.tabulate(scope, kept);
        self.kept.extend(self.f.table_of(entry, &loops(scope)));
        entry
    }

    /// The gradient of a float that has terms.
    fn scalar(&mut self, scope: &[Binder], terms: &[Term]) -> FormulaId {
        let total = self.total(scope, terms).expect("a node is visited for its terms");
        if terms.iter().all(|term| loops(&term.beyond(scope)).is_empty()) {
            self.shorten(scope, total)
        } else {
            self.f.tabulate(scope, total)
        }
    }

    /// The operations that only arrange their operands.
    fn pass_on(&mut self, id: NodeId, node: &Node, scope: &[Binder], mut term: Term) {
        match node.op {
            Op::Require(_) | Op::Print(_) | Op::Mark(_) => self.send(node.args[0], term),
            Op::Field(field) => self.send(node.args[0], term.under(Step::Field(field))),
            Op::Tuple => self.send(node.args[term.pop_field()], term),
            Op::At => self.read(node, scope, term),
            Op::Param => self.item(id, scope, term),
            Op::Select | Op::Cond => {
                for (side, condition) in self.open_sides(scope, node).into_iter().enumerate() {
                    let operand =
                        node.regions.get(side).map_or_else(|| node.args[side + 1], |&side| self.b.result(side));
                    let mut term = term.clone();
                    if node.op == Op::Select && node.ty.scalar().is_some() && term.views.is_empty() {
                        term.value = self.f.masked(condition, term.value);
                    } else {
                        self.require(&mut term, &[scope, &[Binder::Guard(condition)]].concat());
                    }
                    self.send(operand, term);
                }
            }
            Op::Map => self.map(node, scope, term),
            op => unreachable!("{op:?} gives no float that depends on another"),
        }
    }

    fn read(&mut self, node: &Node, scope: &[Binder], mut term: Term) {
        let (array, index) = (node.args[0], self.value(node.args[1]));
        let index = self.plain_position(index, MAX_OFFSETS);
        // A loop of a view stands for the position at which the term has entered that.
        let is_whole = |this: &Self, index| {
            term.views.iter().all(|&(view, position)| position.reach == Reach::All || !this.f.mentions(index, &[view]))
        };
        let reach = match self.extent_of(index, scope) {
            Some(extent) if is_whole(self, index) && self.covers(extent, array) => Reach::All,
            None if let Some([row, column]) = self.fills(index, array, scope)
                && is_whole(self, column) =>
            {
                if is_whole(self, row) {
                    Reach::Grid
                } else {
                    Reach::Chunk
                }
            }
            None if self.tiles(index, array, scope).is_some_and(|column| is_whole(self, column)) => Reach::Chunk,
            None if self.repeats(index, array, scope) && is_whole(self, index) => Reach::Repeated,
            _ => Reach::Unknown,
        };
        if reach != Reach::All {
            let needed = self.scope(node.args[1]);
            self.require(&mut term, &needed);
        }
        let index = self.seen_by(&term, index);
        self.send(array, term.under(Step::at(index, reach)));
    }

    /// A term enters a view at the position that it names, so that an element costs the same in a view of any length.
    fn map(&mut self, node: &Node, scope: &[Binder], mut term: Term) {
        let (body, inside) = (node.regions[0], self.open_map(scope, node));
        let Some(&Step::Index(Position { index, reach })) = term.path.last() else { unreachable!("it is an array") };
        let is_own = matches!(reach, Reach::Grid | Reach::Repeated)
            || reach == Reach::All && self.invert(index, index, &term.beyond(scope)).is_some();
        if !term.views.is_empty() || !is_own && self.is_view(body) {
            let position = term.pop_position();
            term.views.push((Var::Of(body), position));
        } else {
            term = self.transpose(term, &inside);
        }
        self.send(self.b.result(body), term);
    }

    /// `formula`, at the positions at which the term has entered its views.
    fn seen_by(&mut self, term: &Term, formula: FormulaId) -> FormulaId {
        self.f.substitute(formula, &term.views.iter().map(|&(var, position)| (var, position.index)).collect::<Vec<_>>())
    }

    /// Gives the term the guards of `scope`, as far out as they can stand.
    fn require(&mut self, term: &mut Term, scope: &[Binder]) {
        let (vars, views) = (loops(scope), term.views.clone());
        let views: Vec<_> = views.into_iter().filter(|(var, _)| vars.contains(var)).collect();
        if views.is_empty() {
            return term.enter(scope);
        }
        let positions = views.iter().flat_map(|(_, position)| self.f[position.index].vars.iter().copied());
        let needed: Vec<_> = positions.chain(vars).collect();
        for binder in scope.iter().filter(|binder| binder.var().is_none()) {
            let guard = Binder::Guard(self.seen_by(term, binder.formula()));
            if !term.binders.contains(&guard) {
                term.binders.insert(term.after_loops(&needed), guard);
            }
        }
    }

    fn reduction(&mut self, op: Reduction, node: &Node, scope: &[Binder], terms: &[Term]) {
        let (b, xs, mut gradient) = (self.b, self.value(node.args[0]), self.scalar(scope, terms));
        if !matches!(self.f[gradient].form, Form::Apply(Op::At | Op::Literal(_))) {
            gradient = self.f.tabulate(scope, gradient);
        }
        let (inside, index) = self.over(scope, xs);
        let value = match op {
            Reduction::Sum => gradient,
            Reduction::Product => {
                // No division, which a zero would spoil.
                let others = self.f.compute(scope, &[xs, gradient], |operands| {
                    let before = |xs| b.scan(xs, b.number_like(operands[1], 1.0), |x, y| b.binary(Mul, x, y));
                    let after = b.reverse(before(b.reverse(operands[0])));
                    b.zip_with(before(operands[0]), after, |x, y| b.binary(Mul, x, y))
                });
                let others = self.f.at(others, index);
                self.f.binary(Mul, gradient, others)
            }
            _ => {
                let search = if op == Reduction::Min { Reduction::ArgMin } else { Reduction::ArgMax };
                let winner = self.f.compute(scope, &[xs], |xs| b.apply(Op::Reduce(search), xs));
                let wins = self.f.binary(Eq, index, winner);
                self.f.masked(wins, gradient)
            }
        };
        self.send(node.args[0], Term::new(&inside, value).under(Step::at(index, Reach::All)));
    }

    /// Each term loops over the rows and their elements, in place of the result.
    fn concat(&mut self, id: NodeId, node: &Node, scope: &[Binder], terms: Vec<Term>) {
        let (b, rows, all) = (self.b, self.value(node.args[0]), self.value(id));
        let starts = self.f.compute(scope, &[rows], |rows| b.prefix_sum(b.map(rows[0], |row| b.len(row))));
        let ((flat, _), (by_row, row)) = (self.over(scope, all), self.over(scope, rows));
        let (elements, start) = (self.f.at(rows, row), self.f.at(starts, row));
        let (nested, column) = self.over(&by_row, elements);
        let (var, position) = (loops(&flat)[loops(scope).len()], self.f.binary(WrappingAdd, start, column));
        for term in terms {
            let mut term = self.transpose(term, &flat);
            // A sum is finished in the one loop that its reads run along.
            if loops(scope).is_empty()
                && term.path.is_empty()
                && term.views.is_empty()
                && !loops(&term.beyond(&flat)).is_empty()
            {
                term = Term::new(&flat, self.scalar(&flat, &[term]));
            }
            term.binders.splice(..flat.len(), nested.iter().copied());
            self.f.substitute_in(&mut term, var, position);
            term.path.extend([column, row].map(|index| Step::at(index, Reach::All)));
            self.send(node.args[0], term);
        }
    }

    /// The operations that need their gradient as one value.
    fn whole_arrays(&mut self, node: &Node, scope: &[Binder], gradient: FormulaId) {
        let (b, first) = (self.b, self.value(node.args[0]));
        let of_first = match node.op {
            Op::PrefixSum => self.f.compute(scope, &[gradient], |d| b.reverse(b.prefix_sum(b.reverse(d[0])))),
            Op::Sort => self.f.compute(scope, &[first, gradient], |operands| {
                let (order, d) = (b.argsort(operands[0]), operands[1]);
                let pairs = b.generate(b.len(order), |i| b.tuple(&[b.read(order, i), b.read(d, i)]));
                b.apply(Op::ScatterAdd, &[pairs, b.len(order)])
            }),
            Op::ScatterAdd => self.f.compute(scope, &[first, gradient], |operands| {
                b.map(operands[0], |pair| b.tuple(&[b.field(pair, 0), b.read(operands[1], b.field(pair, 0))]))
            }),
            Op::ScatterExtreme(op) => {
                self.f.compute(scope, &[first, gradient], |operands| b.to_extremes(op, operands[0], operands[1]))
            }
            Op::Scatter => {
                let both = self.f.compute(scope, &[first, gradient], |operands| b.unscatter(operands[0], operands[1]));
                let of_base = self.f.field(both, 1);
                self.send_whole(node.args[1], scope, of_base);
                self.f.field(both, 0)
            }
            op => unreachable!("{op:?} has a rule of its own"),
        };
        self.send_whole(node.args[0], scope, of_first);
    }

    /// A user's rule gives the gradient of the argument. What the function captures gets its ordinary one.
    fn custom(&mut self, id: NodeId, node: &Node, scope: &[Binder], gradient: FormulaId) {
        let (function, argument, value) = (node.regions[0], node.args[1], self.value(id));
        let of_argument =
            self.compute_with(scope, node, [value, gradient], |rule, args| rule.call(node.regions[1], &args));
        self.send_whole(argument, scope, of_argument);

        // In a loop of one round, what depends on the parameter stays inside all of `scope`.
        let (once, argument) = (self.f.literal(1u64), self.value(argument));
        let inside = self.open_loop(scope, function, once);
        self.values.insert(self.b.param(function, 0), argument);
        self.send_whole(self.b.result(function), &inside, gradient);
    }
}

impl Builder {
    /// The gradient of the pairs of an [`Op::ScatterExtreme`]. Each position gives its own to the first pair that attains it.
    fn to_extremes(&self, op: Reduction, pairs: NodeId, gradient: NodeId) -> NodeId {
        let (count, len) = (self.len(pairs), self.len(gradient));
        let extremes = self.apply(Op::ScatterExtreme(op), &[pairs, len]);
        let claims = self.generate(count, |k| {
            let [position, x] = self.fields(self.read(pairs, k));
            let attains = self.binary(Or, self.eq(x, self.read(extremes, position)), self.is_nan(x));
            self.tuple(&[position, self.select(attains, k, self.literal(u64::MAX))])
        });
        let winners = self.apply(Op::ScatterExtreme(Reduction::Min), &[claims, len]);
        self.generate(count, |k| {
            let position = self.field(self.read(pairs, k), 0);
            self.tuple(&[position, self.share(gradient, winners, position, k)])
        })
    }

    /// The gradient at a position if `claimant` has won that, and otherwise zero.
    fn share(&self, gradient: NodeId, winners: NodeId, at: NodeId, claimant: NodeId) -> NodeId {
        let all = self.read(gradient, at);
        self.select(self.eq(self.read(winners, at), claimant), all, self.number_like(all, 0.0))
    }

    /// The gradients of the pairs and of the base of a scatter. Each position gives its own to what it ends up holding.
    fn unscatter(&self, pairs: NodeId, gradient: NodeId) -> NodeId {
        let (nobody, position) = (self.literal(u64::MAX), |k| self.field(self.read(pairs, k), 0));
        let claims = self.generate(self.len(pairs), |k| self.tuple(&[position(k), k]));
        let winners = self.apply(Op::Scatter, &[claims, self.repeat(nobody, self.len(gradient))]);
        let share = |at, claimant| self.share(gradient, winners, at, claimant);
        let of_pairs = self.generate(self.len(pairs), |k| self.tuple(&[position(k), share(position(k), k)]));
        self.tuple(&[of_pairs, self.generate(self.len(gradient), |at| share(at, nobody))])
    }
}
