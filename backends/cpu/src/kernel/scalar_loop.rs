//! Runs a loop's body on scalars. Once few lanes go on, that is much faster than primitives made for tiles.
//!
//! Finding a step's code takes longer than running it, so each step serves a few *seats*. A seat whose lane is done takes
//! the next that waits, or else mirrors a busy seat, so that none is ever idle or holds junk.

use super::code::{Instruction, Iteration, Operator, Reg};
use super::iterate::move_lanes;
use super::{Failure, Frame, Launch};
use crate::host::look_up;
use flatwork_lifting::flat::{Op, Program, ValueId};
use flatwork_lifting::nested::evaluate;
use flatwork_segmented::{BinaryOp, Buffer, ScalarType, ScalarValue, UnaryOp};
use smallvec::SmallVec;
use std::cell::Cell;

const SEATS: usize = 4;

/// The bits of a register's scalar in each seat.
type Bits = [Cell<u64>; SEATS];

/// Takes up to three operands and a result. Fails with the first seat that does.
type ScalarFn = fn(&Bits, &Bits, &Bits, &Bits) -> Result<(), usize>;

/// The steps of an [`Operator`], on the same registers, without those that no round changes.
pub(super) struct ScalarLoop(Vec<ScalarStep>);

struct ScalarStep {
    action: Action,
    args: [u32; 3],
    out: u32,
    /// Its place among the operator's steps.
    number: usize,
}

#[derive(Clone, Copy)]
enum Action {
    Apply(ScalarFn),
    /// Of the buffer with this place among those that the body reads.
    Read(usize),
    Boundary {
        descriptor: ValueId,
        is_length: bool,
    },
}

/// `$f` with the constant `$name` equal to `$value`, so that each variant gets a function of its own.
macro_rules! specialised {
    ($value:expr, $name:ident: $kind:ident [$($variant:ident)*] => $f:expr) => {
        match $value {
            $($kind::$variant => {
                const $name: $kind = $kind::$variant;
                $f
            })*
            #[allow(unreachable_patterns, reason = "some lists are complete")]
            _ => return None,
        }
    };
    ($ty:expr, $name:ident => $f:expr) => {
        specialised!($ty, $name: ScalarType [Bool U8 I32 U32 I64 U64 F32 F64] => $f)
    };
}

/// The [`ScalarFn`] of a function of bits, for which `None` is a failure.
macro_rules! seated {
    (|$a:pat_param, $b:pat_param| $f:expr) => {
        |a, b, _, out| {
            (0..SEATS).try_for_each(|seat| {
                let ($a, $b) = (a[seat].get(), b[seat].get());
                $f.map(|bits| out[seat].set(bits)).ok_or(seat)
            })
        }
    };
}

/// There is none for the elementary functions, whose primitives round in their own way.
fn function(op: Op, ty: ScalarType) -> Option<ScalarFn> {
    Some(match op {
        Op::Unary(op) => specialised!(op, OP: UnaryOp [Neg Abs Not Sqrt Floor Ceil Round] => specialised!(ty, TY => {
            seated!(|x, _| evaluate::unary(OP, ScalarValue::from_bits(TY, x)).map(ScalarValue::bits))
        })),
        Op::Binary(op) => specialised!(op, OP: BinaryOp [
            Add Sub Mul Div Rem WrappingAdd WrappingSub WrappingMul Min Max And Or Xor Shl Shr Eq Ne Lt Le
        ] => specialised!(ty, TY => seated!(|a, b| {
            evaluate::binary(OP, ScalarValue::from_bits(TY, a), ScalarValue::from_bits(TY, b)).map(ScalarValue::bits)
        }))),
        Op::Cast(to) => specialised!(to, TO => specialised!(ty, TY => {
            seated!(|x, _| evaluate::cast(ScalarValue::from_bits(TY, x), TO).map(ScalarValue::bits))
        })),
        Op::Narrow(to) => specialised!(to, TO => specialised!(ty, TY => {
            seated!(|x, _| Some(ScalarValue::from_int(TO, ScalarValue::from_bits(TY, x).as_int()).bits()))
        })),
        Op::Bounds => specialised!(ty, TY => {
            seated!(|index, len| evaluate::bounds(ScalarValue::from_bits(TY, index), len.into()).map(ScalarValue::bits))
        }),
        Op::Check(_) => seated!(|ok, _| (ok != 0).then_some(ok)),
        // The loop itself stands for the copies of its state.
        Op::Bits | Op::Iterate => seated!(|x, _| Some(x)),
        Op::Select => |condition, yes, no, out| {
            for seat in 0..SEATS {
                out[seat].set(std::hint::select_unpredictable(
                    condition[seat].get() != 0,
                    yes[seat].get(),
                    no[seat].get(),
                ));
            }
            Ok(())
        },
        _ => return None,
    })
}

impl ScalarLoop {
    /// `None` if some step has no scalar form.
    pub fn new(flat: &Program, body: &Operator) -> Option<Self> {
        let (mut steps, mut reads, types) = (Vec::new(), 0.., &body.registers.types);
        for (number, step) in body.steps.iter().enumerate() {
            let (action, args, out) = match step.instruction {
                Instruction::Expand { .. } => continue,
                Instruction::Map { ref args, out, value, .. } => {
                    let f = function(flat[value].op, types[args[0].0 as usize])?;
                    (Action::Apply(f), [0, 1, 2].map(|arg| args[arg.min(args.len() - 1)]), out)
                }
                Instruction::Gather { indices, out, .. } => (Action::Read(reads.next()?), [indices; 3], Some(out)),
                Instruction::Boundary { descriptor, row: Some(row), is_length, out } => {
                    (Action::Boundary { descriptor, is_length }, [row; 3], Some(out))
                }
                _ => return None,
            };
            // What a check gives goes to a spare register.
            steps.push(ScalarStep {
                action,
                args: args.map(|arg| arg.0),
                out: out.map_or(types.len() as u32, |out| out.0),
                number,
            });
        }
        Some(Self(steps))
    }
}

impl Launch<'_> {
    /// Finishes the lanes of `round`, which came from the lanes `owners` of `frame`. Gives the sum of their rounds.
    pub(super) fn finish_as_scalars(
        &self,
        Iteration { body, outs, .. }: &Iteration,
        steps: &ScalarLoop,
        round: &Frame,
        owners: &[u32],
        frame: &mut Frame,
    ) -> Result<usize, Failure> {
        let registers: SmallVec<[Bits; 32]> = (0..=body.registers.types.len()).map(|_| Bits::default()).collect();
        let bits = |reg: Reg| &registers[reg.0 as usize];
        let (mut given, mut sources) = (SmallVec::<[Reg; 16]>::from(&body.operands[1..]), SmallVec::<[_; 4]>::new());
        for step in &body.steps {
            match step.instruction {
                Instruction::Expand { out, .. } => given.push(out),
                Instruction::Gather { buffer, indices, .. } => {
                    sources.push(Source::new(self.data[buffer].buffer(), body.registers.types[indices.0 as usize]));
                }
                _ => {}
            }
        }
        let (mut waiting, mut seated, mut visited) = (0..owners.len(), [None; SEATS], 0);
        loop {
            let free = seated.iter_mut().enumerate().filter(|(_, owner)| owner.is_none());
            for ((seat, owner), lane) in free.zip(&mut waiting) {
                given.iter().for_each(|&reg| bits(reg)[seat].set(round.get(reg, lane).bits()));
                *owner = Some(owners[lane]);
            }
            let Some(busy) = seated.iter().position(Option::is_some) else { return Ok(visited) };
            let owner = |seat: usize| seated[seat].or(seated[busy]).expect("one is busy");
            for idle in (0..SEATS).filter(|&seat| seated[seat].is_none()) {
                given.iter().for_each(|&reg| bits(reg)[idle].set(bits(reg)[busy].get()));
            }
            let rounds = self
                .scalar_rounds(body, steps, &registers, &sources)
                .map_err(|Failure { lane, error }| Failure { lane: owner(lane) as usize, error })?;
            visited += rounds * seated.iter().flatten().count();
            for (seat, goes_on) in bits(body.results[0]).iter().enumerate() {
                let Some(owner) = seated[seat].take_if(|_| goes_on.get() == 0) else { continue };
                for &(column, out) in outs {
                    let (last, width) = (bits(body.results[column])[seat].get().to_le_bytes(), frame.width(out));
                    frame.write(out, |_, out| move_lanes(width, Some(&last), [(0, owner)].into_iter(), out));
                }
            }
        }
    }

    /// Runs rounds until some seat is done, and counts them. A failure names its seat.
    fn scalar_rounds(
        &self,
        body: &Operator,
        ScalarLoop(steps): &ScalarLoop,
        registers: &[Bits],
        sources: &[Source],
    ) -> Result<usize, Failure> {
        let bits = |reg: u32| &registers[reg as usize];
        let steps: SmallVec<[_; 32]> = steps.iter().map(|step| (step, step.args.map(bits), bits(step.out))).collect();
        let state = body.operands.iter().zip(&body.results).skip(1);
        let state: SmallVec<[_; 8]> = state.map(|(now, next)| (bits(now.0), bits(next.0))).collect();
        let mut rounds = 0usize;
        loop {
            rounds += 1;
            if rounds.is_multiple_of(1024) {
                self.poll()?;
            }
            for &(step, [a, b, c], out) in &steps {
                match step.action {
                    Action::Apply(f) => {
                        f(a, b, c, out).map_err(|seat| self.failure_in_seat(body, step, registers, seat))?
                    }
                    Action::Read(source) => sources[source].read(a, out),
                    Action::Boundary { descriptor, is_length } => {
                        let mut rows = a.each_ref().map(|row| row.get() as usize);
                        look_up(self.cpu.isa, self.data[descriptor].descriptor(), &mut rows, is_length);
                        out.iter().zip(rows).for_each(|(out, row)| out.set(row as u64));
                    }
                }
            }
            for (now, next) in &state {
                now.iter().zip(*next).for_each(|(now, next)| now.set(next.get()));
            }
            if bits(body.results[0].0).iter().any(|goes_on| goes_on.get() == 0) {
                return Ok(rounds);
            }
        }
    }

    #[cold]
    fn failure_in_seat(&self, body: &Operator, step: &ScalarStep, registers: &[Bits], seat: usize) -> Failure {
        let Instruction::Map { value, ref details, .. } = body.steps[step.number].instruction else {
            unreachable!("only maps fail")
        };
        let get =
            |Reg(reg)| ScalarValue::from_bits(body.registers.types[reg as usize], registers[reg as usize][seat].get());
        self.failure(value, details, get, seat)
    }
}

/// The part of a buffer that a read can reach.
struct Source<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Source<'a> {
    fn new(buffer: &'a Buffer, index: ScalarType) -> Self {
        // A negative index of 32 bits must not pass for a large one.
        let (len, width) =
            (buffer.len().min(if index == ScalarType::I32 { 1 << 31 } else { usize::MAX }), buffer.ty().width());
        Self { bytes: &buffer.bytes()[..len * width], width }
    }

    fn read(&self, indices: &Bits, out: &Bits) {
        fn of<const WIDTH: usize>(bytes: &[u8], indices: &Bits, out: &Bits) {
            for (out, index) in out.iter().zip(indices) {
                let mut bits = [0; 8];
                bits[..WIDTH].copy_from_slice(bytes.as_chunks().0.get(index.get() as usize).unwrap_or(&[0; WIDTH]));
                out.set(u64::from_le_bytes(bits));
            }
        }
        match self.width {
            1 => of::<1>(self.bytes, indices, out),
            4 => of::<4>(self.bytes, indices, out),
            _ => of::<8>(self.bytes, indices, out),
        }
    }
}
