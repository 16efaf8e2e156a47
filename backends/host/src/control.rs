//! Branches, loops and calls.

use crate::columns::assemble;
use crate::walk::Host;
use crate::{Datum, Machine};
use flatwork_lifting::flat::{AxisId, BlockId, Value, ValueId};
use flatwork_lifting::nested::MAX_RECURSION;
use flatwork_segmented::{Column, Error, ErrorKind, Result};

/// A loop that only the host steers must still stop soon after one of its kernels has failed.
const ROUNDS_BETWEEN_SETTLING: usize = 256;

impl<'a, M: Machine> Host<'a, M> {
    /// Runs an inner block on `args`, and lets go of all that it made but its results.
    pub fn enter(&mut self, block: BlockId, args: Vec<Datum<'a>>) -> Result<Vec<Datum<'a>>> {
        let planned = &self.script.plan.flat.blocks[block];
        planned.params.iter().zip(args).for_each(|(&id, datum)| self.data[id] = datum);
        self.block(block)?;
        let results = self.cloned(&planned.results);
        self.leave(block);
        Ok(results)
    }

    /// An error on the list of a loop or a function names a place in that list. This names the row that it came from.
    #[cold]
    pub fn original_row(&self, row: &[usize], axis: AxisId) -> Result<Vec<usize>> {
        let mut row: Vec<_> = row.iter().rev().copied().collect();
        for origin in self.script.plan.flat.origins_of(axis) {
            let Some(place) = row.pop() else { break };
            let mut position = self.data[origin.owners].buffer().try_get(place)?.bits() as usize;
            for descriptor in origin.descriptors.iter().map(|&descriptor| self.data[descriptor].descriptor()) {
                let parent = descriptor.row_of(position)?;
                row.push(position - descriptor.start(parent)?);
                position = parent;
            }
            row.extend(origin.top.map(|_| position));
        }
        row.reverse();
        Ok(row)
    }

    fn leave(&mut self, block: BlockId) {
        self.script.holders[block].iter().for_each(|&id| self.free(id));
    }

    fn cloned(&self, ids: &[ValueId]) -> Vec<Datum<'a>> {
        ids.iter().map(|&id| self.data[id].clone()).collect()
    }

    pub fn repeat(&mut self, id: ValueId, once: BlockId, round: BlockId) -> Result<Vec<Datum<'a>>> {
        let Value { args, site, .. } = &self.script.plan.flat[id];
        let (gives, mut given) = (&self.script.plan.flat.blocks[round].gives, Vec::new());
        let mut state = self.cloned(args);
        if state[0].scalar().get() {
            self.block(once)?;
        }
        let mut rounds = 0usize;
        while state.remove(0).scalar().get() {
            state = self.enter(round, state)?;
            rounds += 1;
            if rounds.is_multiple_of(ROUNDS_BETWEEN_SETTLING) {
                self.settle()?;
            }
            if let Some(shape) = gives {
                let piece = assemble(&mut self.machine, shape, &mut state.drain(args.len()..))?;
                given.extend(Some(piece).filter(|piece| !piece.is_empty()));
            }
        }
        self.leave(once);
        if let Some(shape) = gives {
            state.extend(self.join(shape, &given).map_err(|error| error.at(*site))?);
            self.release_columns(given);
        }
        Ok(state)
    }

    pub fn fix(&mut self, id: ValueId, once: BlockId, function: BlockId) -> Result<Vec<Datum<'a>>> {
        let arguments = self.cloned(&self.script.plan.flat[id].args);
        if arguments[0].size() > 0 {
            self.block(once)?;
        }
        let results = self.call(id, function, arguments)?;
        self.leave(once);
        Ok(results)
    }

    /// Makes `calls` as one. The callee has the same values as the caller, which meanwhile holds those that it has `kept`.
    pub fn recurse(&mut self, function: BlockId, calls: &[ValueId], kept: &[ValueId]) -> Result<()> {
        let flat = &self.script.plan.flat;
        let (Some(takes), Some(gives)) = (&flat.blocks[function].takes, &flat.blocks[function].gives) else {
            unreachable!("a function takes and gives arrays")
        };
        let pieces = calls.iter().map(|&call| {
            let mut parts = flat[call].args.iter().map(|&id| self.data[id].clone());
            assemble(&mut self.machine, takes, &mut parts)
        });
        let pieces = pieces.collect::<Result<Vec<_>>>()?;
        let lengths: Vec<_> = pieces.iter().map(Column::len).collect();
        let arguments = self.join(takes, &pieces).map_err(|error| error.at(flat[calls[0]].site))?;
        self.release_columns(pieces);

        let held: Vec<_> = kept.iter().map(|&id| std::mem::take(&mut self.data[id])).collect();
        self.leave(function);
        let results = self.call(calls[0], function, arguments)?;
        kept.iter().zip(held).for_each(|(&id, datum)| self.data[id] = datum);

        let (results, mut start) = (assemble(&mut self.machine, gives, &mut results.into_iter())?, 0);
        for (&call, len) in calls.iter().zip(lengths) {
            self.data[call] = Datum::Several(self.join(gives, &[results.try_slice(start..start + len)?])?);
            start += len;
        }
        Ok(())
    }

    fn call(&mut self, id: ValueId, function: BlockId, arguments: Vec<Datum<'a>>) -> Result<Vec<Datum<'a>>> {
        let flat = &self.script.plan.flat;
        if arguments[0].size() == 0 {
            return self.join(flat.blocks[function].gives.as_ref().expect("a function gives an array"), &[]);
        }
        if self.depth == MAX_RECURSION {
            let message = format!("recursion goes more than {MAX_RECURSION} calls deep");
            return Err(Error::new(ErrorKind::Limit, message).at(flat[id].site));
        }
        self.depth += 1;
        // The stack grows on the heap, with room at every level for the kernels that it runs.
        let results = stacker::maybe_grow(1 << 20, 16 << 20, || self.enter(function, arguments));
        self.depth -= 1;
        results
    }
}
