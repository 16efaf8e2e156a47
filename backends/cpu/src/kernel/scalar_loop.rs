//! Runs a loop's body on one lane at a time. Once few lanes go on, that is much faster than primitives made for tiles.

use super::code::{Instruction, Operator, Outer, Reg};
use super::{Failure, Frame, Launch};
use crate::host::look_up;
use flatwork_lifting::flat::{Op, Program, ValueId};
use flatwork_lifting::nested::evaluate;
use flatwork_segmented::{BinaryOp, Buffer, ScalarType, ScalarValue, UnaryOp};
use smallvec::SmallVec;

/// Takes and gives the bits of scalars. `None` is a failure.
type ScalarFn = fn(u64, u64) -> Option<u64>;

/// The steps of an [`Operator`], on the same registers, without those that no round changes.
pub(super) struct ScalarLoop(Vec<ScalarStep>);

struct ScalarStep {
    action: Action,
    args: [u32; 2],
    out: u32,
    /// Its place among the operator's steps.
    number: usize,
}

#[derive(Clone, Copy)]
enum Action {
    Apply(ScalarFn),
    /// The first argument where this register holds, and else the second.
    Select(u32),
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

/// There is none for the elementary functions, whose primitives round in their own way.
fn function(op: Op, ty: ScalarType) -> Option<ScalarFn> {
    Some(match op {
        Op::Unary(op) => specialised!(op, OP: UnaryOp [Neg Abs Not Sqrt Floor Ceil Round] => specialised!(ty, TY => {
            |x, _| evaluate::unary(OP, ScalarValue::from_bits(TY, x)).map(ScalarValue::bits)
        })),
        Op::Binary(op) => specialised!(op, OP: BinaryOp [
            Add Sub Mul Div Rem WrappingAdd WrappingSub WrappingMul Min Max And Or Xor Shl Shr Eq Ne Lt Le
        ] => specialised!(ty, TY => {
            |a, b| evaluate::binary(OP, ScalarValue::from_bits(TY, a), ScalarValue::from_bits(TY, b)).map(ScalarValue::bits)
        })),
        Op::Cast(to) => specialised!(to, TO => specialised!(ty, TY => {
            |x, _| evaluate::cast(ScalarValue::from_bits(TY, x), TO).map(ScalarValue::bits)
        })),
        Op::Narrow(to) => specialised!(to, TO => specialised!(ty, TY => {
            |x, _| Some(ScalarValue::from_int(TO, ScalarValue::from_bits(TY, x).as_int()).bits())
        })),
        Op::Bounds => specialised!(ty, TY => {
            |index, len| evaluate::bounds(ScalarValue::from_bits(TY, index), len.into()).map(ScalarValue::bits)
        }),
        Op::Check(_) => |ok, _| (ok != 0).then_some(ok),
        // The loop itself stands for the copies of its state.
        Op::Bits | Op::Iterate => |x, _| Some(x),
        _ => return None,
    })
}

impl ScalarLoop {
    /// `None` if some step has no scalar form.
    pub fn new(flat: &Program, body: &Operator) -> Option<Self> {
        let (mut steps, mut reads, types) = (Vec::new(), 0.., &body.registers.types);
        for (number, step) in body.steps.iter().enumerate() {
            let (action, [a, b], out) = match step.instruction {
                Instruction::Expand { .. } => continue,
                Instruction::Map { ref args, out, value, .. } if flat[value].op == Op::Select => {
                    (Action::Select(args[0].0), [args[1], args[2]], out)
                }
                Instruction::Map { ref args, out, value, .. } => {
                    let f = function(flat[value].op, types[args[0].0 as usize])?;
                    (Action::Apply(f), [args[0], args[args.len() - 1]], out)
                }
                Instruction::Gather { indices, out, .. } => (Action::Read(reads.next()?), [indices; 2], Some(out)),
                Instruction::Boundary { descriptor, row: Some(row), is_length, out } => {
                    (Action::Boundary { descriptor, is_length }, [row; 2], Some(out))
                }
                _ => return None,
            };
            // What a check gives goes to a spare register.
            steps.push(ScalarStep {
                action,
                args: [a.0, b.0],
                out: out.map_or(types.len() as u32, |out| out.0),
                number,
            });
        }
        Some(Self(steps))
    }
}

impl Launch<'_> {
    /// Finishes the loop of the `lane` of `round` that came from the lane `owner` of `frame`.
    /// Gives the bits of all registers after the last round, and the number of rounds.
    pub(super) fn finish_alone(
        &self,
        (steps, body): (&ScalarLoop, &Operator),
        (round, lane): (&Frame, usize),
        (frame, owner): (&Frame, usize),
    ) -> Result<(SmallVec<[u64; 32]>, usize), Failure> {
        let mut registers = SmallVec::from_elem(0, body.registers.types.len() + 1);
        let (bits, mut sources) = (&mut registers[..], SmallVec::<[(&Buffer, u64); 4]>::new());
        body.operands[1..].iter().for_each(|&state| bits[state.0 as usize] = round.get(state, lane).bits());
        for step in &body.steps {
            match step.instruction {
                Instruction::Expand { from: Outer::Root(value), out } => {
                    bits[out.0 as usize] = self.data[value].scalar().bits()
                }
                Instruction::Expand { from: Outer::Row(from), out } => {
                    bits[out.0 as usize] = frame.get(from, owner).bits()
                }
                Instruction::Gather { buffer, indices, .. } => {
                    // A negative index of 32 bits must not pass for a large one.
                    let is_signed = body.registers.types[indices.0 as usize] == ScalarType::I32;
                    let buffer = self.data[buffer].buffer();
                    sources.push((buffer, (buffer.len() as u64).min(if is_signed { 1 << 31 } else { u64::MAX })));
                }
                _ => {}
            }
        }
        let mut rounds = 0usize;
        loop {
            rounds += 1;
            if rounds.is_multiple_of(1024) {
                self.poll()?;
            }
            for step in &steps.0 {
                let [a, b] = step.args.map(|arg| bits[arg as usize]);
                bits[step.out as usize] = match step.action {
                    Action::Apply(f) => f(a, b).ok_or_else(|| self.failure_alone(body, step.number, bits, owner))?,
                    Action::Select(condition) => std::hint::select_unpredictable(bits[condition as usize] != 0, a, b),
                    Action::Read(source) => read(sources[source], a),
                    Action::Boundary { descriptor, is_length } => {
                        let mut row = [a as usize];
                        look_up(self.cpu.isa, self.data[descriptor].descriptor(), &mut row, is_length);
                        row[0] as u64
                    }
                };
            }
            if bits[body.results[0].0 as usize] == 0 {
                return Ok((registers, rounds));
            }
            body.operands
                .iter()
                .zip(&body.results)
                .skip(1)
                .for_each(|(to, from)| bits[to.0 as usize] = bits[from.0 as usize]);
        }
    }

    #[cold]
    fn failure_alone(&self, body: &Operator, step: usize, bits: &[u64], lane: usize) -> Failure {
        let Instruction::Map { value, ref details, .. } = body.steps[step].instruction else {
            unreachable!("only maps fail")
        };
        self.failure(
            value,
            details,
            |Reg(reg)| ScalarValue::from_bits(body.registers.types[reg as usize], bits[reg as usize]),
            lane,
        )
    }
}

#[inline]
fn read((buffer, reach): (&Buffer, u64), index: u64) -> u64 {
    let (bytes, at) = (buffer.bytes(), index as usize);
    match buffer.ty().width() {
        _ if index >= reach => 0,
        1 => bytes[at].into(),
        4 => u32::from_ne_bytes(bytes.as_chunks().0[at]).into(),
        _ => u64::from_ne_bytes(bytes.as_chunks().0[at]),
    }
}
