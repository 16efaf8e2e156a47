//! Recursive calls. A node has one slot for its value, so a call sets aside those of its caller.

use super::Interpreter;
use crate::datum::Datum;
use flatwork_lifting::nested::{MAX_RECURSION, Node, NodeId};
use flatwork_segmented::{Error, ErrorKind, Result};
use std::{iter, mem};

/// Enough stack to get from one call to the next, through regions nested as deeply as they may be.
const STACK_RESERVE: usize = 512 << 10;
const STACK_SEGMENT: usize = 16 << 20;
/// About how much stack a running region takes.
const STACK_PER_REGION: usize = 512;

impl<'a> Interpreter<'_, 'a> {
    /// The value of `itself` is the number of maps around the function.
    pub(super) fn fix(&mut self, argument: Datum<'a>, node: &Node) -> Result<Datum<'a>> {
        self.call_carrying(node.regions[0], [Datum::Scalar(self.row.len().into()), argument])
    }

    #[inline(never)]
    pub(super) fn recurse(&mut self, id: NodeId) -> Result<Datum<'a>> {
        let (program, node) = (self.program, &self.program.nodes[id]);
        if self.depth == MAX_RECURSION {
            let message = format!("recursion goes more than {MAX_RECURSION} calls deep");
            return Err(Error::new(ErrorKind::Limit, message).at(node.site));
        }
        self.count(1, node.site)?;
        let [itself, argument] = [0, 1].map(|index| self.values[node.args[index]].clone());
        let body = program.nodes[node.args[0]].home;

        let running =
            iter::successors(Some(node.home), |&inner| (inner != body).then(|| program.regions[inner].parent));
        let computed = running.clone().flat_map(|region| {
            let region = &program.regions[region];
            region.params.iter().chain(&region.nodes).copied().take_while(move |&earlier| earlier < id)
        });
        let too_deep = |limit: Error| limit.at(node.site);
        let _stack = self.memory.reserve::<()>(running.count(), STACK_PER_REGION).map_err(too_deep)?;
        let (mut saved, _lease) =
            self.memory.reserve(computed.clone().count(), size_of::<Datum>()).map_err(too_deep)?;
        saved.extend(computed.clone().map(|earlier| mem::replace(&mut self.values[earlier], Datum::Poison)));
        let row = self.row.split_off(itself.size().expect("a function is never poison"));

        self.depth += 1;
        let result =
            stacker::maybe_grow(STACK_RESERVE, STACK_SEGMENT, || self.call_carrying(body, [itself, argument]))?;
        self.depth -= 1;

        self.row.extend(row);
        computed.zip(saved).for_each(|(earlier, value)| self.values[earlier] = value);
        Ok(result)
    }
}
