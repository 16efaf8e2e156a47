//! Learns of failures late, so that kernels can be queued without a wait. `templates/failures.cuh` records them.

use super::Compiled;
use crate::Run;
use crate::device::{Mapped, Memory};
use crate::generate::Moment;
use flatwork_segmented::{Error, Result, ScalarValue};
use parking_lot::Mutex;
use std::{fmt, sync::Arc};

/// The words of `Status::Words`: the failed kernel, the arrivals and the words logged.
const HEADER: usize = 3;
const LEAST_SLOTS: usize = 1024;
/// After this many kernels that can fail, the host looks, since a loop may have no other reason to end.
const MOST_PENDING: usize = 256;

/// What one run knows of its kernels' failures.
pub(crate) struct Status<'a> {
    pool: &'a Mutex<Vec<Scratch>>,
    scratch: Option<Scratch>,
    /// The kernels since the last wait that can fail. The place of each is its serial number.
    pending: Vec<Arc<Compiled>>,
}

/// The words in which a failure is recorded. Runs that meet none hand them on as they are.
pub(crate) struct Scratch {
    words: Memory,
    slots: usize,
    alarm: Mapped,
}

impl fmt::Debug for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} slots", self.slots)
    }
}

impl<'a> Status<'a> {
    pub fn new(pool: &'a Mutex<Vec<Scratch>>) -> Self {
        Self { pool, scratch: None, pending: Vec::new() }
    }
}

impl Drop for Status<'_> {
    fn drop(&mut self) {
        if self.pending.is_empty() {
            self.pool.lock().extend(self.scratch.take());
        }
    }
}

/// Makes ready for a launch of `compiled`. Gives its `Status`, without the log.
pub(super) fn begin(run: &mut Run, compiled: &Arc<Compiled>) -> Result<[u64; 4]> {
    let slots = compiled.schedule.slots;
    if run.status.scratch.is_none() {
        run.status.scratch = run.status.pool.lock().pop();
    }
    let has_room = run.status.scratch.as_ref().is_some_and(|scratch| scratch.slots >= slots);
    if !has_room || run.status.pending.len() == MOST_PENDING {
        settle(run)?;
    }
    let scratch = match run.status.scratch.take().filter(|_| has_room) {
        Some(scratch) => scratch,
        None => {
            let slots = slots.max(LEAST_SLOTS);
            let words = run.device.allocate(8 * (HEADER + slots))?;
            run.device.fill(words.address(), u8::MAX, 8 * (HEADER + slots))?;
            run.device.fill(words.address() + 8, 0, 8 * (HEADER - 1))?;
            Scratch { words, slots, alarm: run.device.mapped(1)? }
        }
    };
    let (words, serial) = (scratch.words.address(), run.status.pending.len() as u64);
    let status = [words, words + 8 * HEADER as u64, scratch.alarm.address(), serial];
    run.status.scratch = Some(scratch);
    // Each loop has a slot, and only what can fail has more.
    run.status.pending.extend((slots > compiled.schedule.loops.len()).then(|| compiled.clone()));
    Ok(status)
}

/// Waits for the kernels that could have failed, and gives the first failure.
pub(crate) fn settle(run: &mut Run) -> Result<()> {
    if run.status.pending.is_empty() {
        return Ok(());
    }
    run.device.synchronize()?;
    let pending = std::mem::take(&mut run.status.pending);
    let Some(scratch) = run.status.scratch.take_if(|scratch| scratch.alarm.get(0) != 0) else { return Ok(()) };
    let mut words = vec![0u64; HEADER + scratch.slots];
    run.device.download(bytemuck::cast_slice_mut(&mut words), scratch.words.address())?;
    Err(pending[words[0] as usize].failure(&words[HEADER..]))
}

impl Compiled {
    fn failure(&self, slots: &[u64]) -> Error {
        let (flat, mut within) = (&self.plan.flat, 0);
        let (id, slot) = loop {
            match self.schedule.loops[within].moments[usize::from(slots[within] as u16)] {
                Moment::Loop(inner) => within = inner,
                Moment::Operation(id, slot) => break (id, slot),
            }
        };
        let join = |quarters: &[u64]| quarters.iter().rfold(0, |bits, &word| bits << 16 | u64::from(word as u16));
        let mut details = slots[slot + 1..].chunks(4).map(join);
        let (fault, operands) = flat[id].fault(flat).expect("only what can fail does");
        let operands =
            operands.iter().zip(&mut details).map(|(&operand, bits)| ScalarValue::from_bits(flat[operand].ty(), bits));
        let error = fault.error(&operands.collect::<Vec<_>>(), flat[id].site);
        let indices = flat.path(self.schedule.loops[within].axis).zip(details);
        indices.fold(error, |error, (_, index)| error.inside(index as usize))
    }
}
