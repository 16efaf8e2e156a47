//! The invariants of a flat program.

use super::{Definition, Kind, Program, ROOT};

/// Checks that each value can see its operands: in order, in its block, on its axis and in time.
///
/// # Panics
/// If one cannot, which is a fault of the pass that made the program.
pub fn verify(program: &Program) {
    for (id, value) in program.values.iter() {
        let require = |ok: bool, problem: &str| assert!(ok, "{} {problem}", Definition(program, id));
        require(
            matches!(value.kind, Kind::Scalar(_) | Kind::Axis | Kind::Checked | Kind::Several) || value.axis == ROOT,
            "is stored, but not on the root",
        );
        for &arg in &value.args {
            let operand = &program[arg];
            require(arg < id, "comes before an operand");
            require(program.is_inside(value.block, operand.block), "uses a value of another block");
            require(operand.block != value.block || operand.phase <= value.phase, "is due before an operand");
            let in_operator = value.op.has_operator() && operand.axis == value.args[1];
            require(
                in_operator || program.is_within(value.computed_on(), operand.axis),
                "uses a value of another axis",
            );
        }
    }
    for (id, block) in program.blocks.iter() {
        for &result in &block.results {
            assert!(
                program[result].axis == ROOT && program.is_inside(id, program[result].block),
                "{id} cannot give {result}"
            );
        }
    }
}
