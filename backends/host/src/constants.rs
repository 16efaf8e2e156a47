//! Runs the part of a plan that depends only on constants once, and hands its values to every later run.

use crate::walk::Host;
use crate::{Datum, Descriptor, Machine};
use flatwork_lifting::flat::{BlockId, ValueId};
use flatwork_lifting::plan::Statement;
use flatwork_segmented::Result;

/// What the main block holds when it has run all that depends only on constants.
pub(crate) type Known = Vec<(ValueId, Datum<'static>)>;

impl<M: Machine> Host<'_, M> {
    /// Runs the main block, without what an earlier run has done for all.
    pub fn main_block(&mut self) -> Result<()> {
        let (flat, statements) = (&self.script.plan.flat, &self.script.plan.blocks[BlockId::MAIN]);
        let is_each_call =
            |statement: &Statement| matches!(*statement, Statement::Host(id) if Some(id) == flat.each_call);
        let Some(split) = flat.each_call.and_then(|_| statements.iter().position(is_each_call)) else {
            return self.block(BlockId::MAIN);
        };
        if let Some(known) = self.script.known.get() {
            known.iter().for_each(|(id, datum)| self.data[*id] = datum.clone());
        } else {
            self.statements(BlockId::MAIN, 0..split)?;
            self.settle()?;
            let held = self
                .data
                .iter()
                .filter(|(id, datum)| flat[*id].block == BlockId::MAIN && !matches!(datum, Datum::Nothing));
            let known = held.map(|(id, datum)| Ok((id, owned(datum)?))).collect::<Result<_>>()?;
            // Threads that come together each work it out, and get the same.
            _ = self.script.known.set(known);
        }
        self.statements(BlockId::MAIN, split..statements.len())
    }
}

/// Nothing is copied, since constants and what is made from them own their memory.
fn owned(datum: &Datum) -> Result<Datum<'static>> {
    Ok(match datum {
        Datum::Nothing => Datum::Nothing,
        Datum::Scalar(scalar) => Datum::Scalar(*scalar),
        Datum::Buffer(buffer) => Datum::Buffer(buffer.clone().into_owned()?),
        Datum::Descriptor(Descriptor::Regular(width)) => Datum::Descriptor(Descriptor::Regular(*width)),
        Datum::Descriptor(Descriptor::Ragged(rows)) => {
            Datum::Descriptor(Descriptor::Ragged(rows.clone().into_owned()?))
        }
        Datum::Descriptor(Descriptor::Subset(ranks)) => Datum::Descriptor(Descriptor::Subset(ranks.clone())),
        Datum::Several(data) => Datum::Several(data.iter().map(owned).collect::<Result<_>>()?),
    })
}
