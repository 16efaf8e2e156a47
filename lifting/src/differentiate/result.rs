//! The gradient as the program gets it.

use super::Sweep;
use super::formula::FormulaId;
use super::term::{Reach, Step, Term, by_field};
use crate::Fault;
use crate::nested::{Args, Mark, NodeId, Op};
use flatwork_segmented::Type;

impl Sweep<'_> {
    /// The gradient of `x`, which is the variable or a field of it. It fails if the `witness` does.
    pub(super) fn result(&mut self, x: NodeId, terms: Vec<Term>, witness: Option<NodeId>) -> NodeId {
        let b = self.b;
        if let Type::Tuple(fields) = b.ty(x) {
            let fields = by_field(terms, fields.len()).into_iter().enumerate();
            return b
                .tuple(&fields.map(|(index, terms)| self.result(b.field(x, index), terms, witness)).collect::<Args>());
        }
        let dense = self.whole(x, &[], terms.clone());
        let dense = self.f.emit(dense);
        let Some(witness) = witness else { return dense };
        let dense = b.apply(Op::Require(Fault::ALONGSIDE), &[dense, witness]);
        let is_gathered =
            |term: &Term| matches!(term.path[..], [Step::Index(_), Step::Index(row)] if row.reach == Reach::Unknown);
        let is_table = b.ty(x).element().and_then(Type::element).is_some_and(|number| number.scalar().is_some());
        if !is_table || terms.is_empty() || !terms.iter().all(is_gathered) {
            return dense;
        }
        let (indices, rows) = self.rows_read(x, terms);
        // A scatter will trust these indices.
        b.apply(Op::Mark(Mark::Rows), &[dense, x, b.after(witness, indices), rows])
    }

    /// The rows of `table` that the terms add to, in ascending order, and their gradients.
    fn rows_read(&mut self, table: NodeId, mut terms: Vec<Term>) -> (NodeId, NodeId) {
        let b = self.b;
        let reads: Vec<(_, FormulaId)> = terms
            .iter()
            .map(|term| {
                let mut term = term.clone();
                let index = term.pop_position().index;
                (self.take_readers(&mut term, index, None), index)
            })
            .collect();
        let lists: Args = reads
            .iter()
            .map(|(readers, index)| {
                let list = self.list(readers, *index);
                self.f.emit(list)
            })
            .collect();
        let all = if let [only] = lists[..] { only } else { b.concat(b.array(&Type::SIZE.array(), &lists)) };
        let indices = b.unique(all);
        for (term, (readers, index)) in terms.iter_mut().zip(reads) {
            let mut position = term.pop_position();
            position.index = self.f.compute(&readers, &[index], |index| b.search_sorted(indices, index[0]));
            term.path.push(Step::Index(position));
        }
        let rows = self.f.node(b.permute(table, indices));
        let gradient = self.assemble(rows, &[], terms);
        (indices, self.f.emit(gradient))
    }
}
