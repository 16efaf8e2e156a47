//! Prints for a kernel. Its threads log their lines in any order, and the host sorts and writes them.

use super::Compiled;
use crate::Run;
use crate::generate::Moment;
use flatwork_lifting::flat::Op;
use flatwork_lifting::nested::evaluate;
use flatwork_segmented::{Result, ScalarType, ScalarValue};

const FIRST_ROOM: usize = 1 << 12;
/// Where `Status::Words` counts the words that are logged.
const COUNTER: u64 = 16;

impl Compiled {
    pub(super) fn prints(&self) -> bool {
        let mut moments = self.schedule.loops.iter().flat_map(|each| &each.moments);
        moments
            .any(|moment| matches!(*moment, Moment::Operation(id, _) if matches!(self.plan.flat[id].op, Op::Print(_))))
    }

    /// Calls `launch` with a log and its room, again if that was too small, and prints the lines. `status` is the address
    /// of the `Status::Words`.
    pub(super) fn with_log(
        &self,
        run: &mut Run,
        status: u64,
        mut launch: impl FnMut(&mut Run, [u64; 2]) -> Result<()>,
    ) -> Result<()> {
        let mut room = FIRST_ROOM;
        loop {
            let (log, mut logged) = (run.allocate(ScalarType::U64, room)?, [0; 8]);
            let address = run.address(&log)?;
            run.device.fill(status + COUNTER, 0, 8)?;
            launch(run, [address, room as u64])?;
            run.device.download(&mut logged, status + COUNTER)?;
            let logged = u64::from_le_bytes(logged) as usize;
            if logged <= room {
                let mut words = vec![0u64; logged];
                run.device.download(bytemuck::cast_slice_mut(&mut words), address)?;
                self.print(&words);
                return Ok(());
            }
            room = logged;
        }
    }

    /// A line is its loop, its moment, its element's position and its scalars.
    fn print(&self, mut words: &[u64]) {
        let (flat, mut lines) = (&self.plan.flat, Vec::new());
        while let &[within, moment, position, ref rest @ ..] = words {
            let Moment::Operation(id, _) = self.schedule.loops[within as usize].moments[moment as usize] else {
                unreachable!("only operations print")
            };
            let scalars;
            (scalars, words) = rest.split_at(flat[id].args.len() - 1);
            lines.push(((within, position), &flat[id], scalars));
        }
        lines.sort_by_key(|&(order, ..)| order);
        for (_, value, scalars) in lines {
            let Op::Print(label) = value.op else { unreachable!("only prints are logged") };
            let typed =
                value.args[1..].iter().zip(scalars).map(|(&x, &bits)| ScalarValue::from_bits(flat[x].ty(), bits));
            evaluate::print(label, typed);
        }
    }
}
