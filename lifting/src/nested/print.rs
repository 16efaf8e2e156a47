//! The listing of a nested program: a line per node, with inputs and literals written where they are used.

use super::{NodeId, Op, Program, RegionId};
use crate::{Fault, fault::name};
use flatwork_segmented::BinaryOp;
use std::fmt::{self, Display, Formatter};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let inputs: Vec<_> = self.inputs.iter().enumerate().map(|(index, ty)| format!("in{index}: {ty}")).collect();
        write!(f, "program({}) -> {} ", inputs.join(", "), self.nodes[self.result()].ty)?;
        self.write_region(f, RegionId::ROOT, 0)?;
        writeln!(f)
    }
}

impl Program {
    fn write_region(&self, f: &mut Formatter, region: RegionId, depth: usize) -> fmt::Result {
        let region = &self.regions[region];
        let (outer, inner) = ("  ".repeat(depth), "  ".repeat(depth + 1));
        f.write_str("{")?;
        if !region.params.is_empty() {
            write!(f, " {} ->", self.operands(&region.params).join(", "))?;
        }
        let mut listed = region.nodes.iter().filter(|&&id| self.inline(id).is_none()).peekable();
        if listed.peek().is_none() {
            return write!(f, " {} }}", self.operand(region.result));
        }
        for &id in listed {
            let node = &self.nodes[id];
            write!(f, "\n{inner}{id}: {} = {}", node.ty, expression(node.op, &self.operands(&node.args)))?;
            for &region in &node.regions {
                f.write_str(" ")?;
                self.write_region(f, region, depth + 1)?;
            }
        }
        write!(f, "\n{inner}{}\n{outer}}}", self.operand(region.result))
    }

    /// The text of a node that gets no line of its own.
    fn inline(&self, id: NodeId) -> Option<String> {
        let node = &self.nodes[id];
        match node.op {
            Op::Input(index) => Some(format!("in{index}")),
            Op::Literal(value) => Some(value.to_string()),
            Op::Tuple if node.args.is_empty() => Some("()".into()),
            _ => None,
        }
    }

    fn operand(&self, id: NodeId) -> String {
        self.inline(id).unwrap_or_else(|| id.to_string())
    }

    fn operands(&self, ids: &[NodeId]) -> Vec<String> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }
}

fn expression(op: Op, args: &[String]) -> String {
    let call = |function: &str| format!("{function}({})", args.join(", "));
    match (op, args) {
        (Op::Tuple, _) => call(""),
        (Op::Field(index), [tuple]) => format!("{tuple}.{index}"),
        (Op::At, [array, position]) => format!("{array}[{position}]"),
        (Op::Binary(op), [a, b]) => match symbol(op) {
            Some(symbol) => format!("{a} {symbol} {b}"),
            None => call(&snake_case(op)),
        },
        (Op::Unary(op), _) => call(&snake_case(op)),
        (Op::Reduce(op), _) => call(&name(op)),
        (Op::Cast(_), _) => call("cast"),
        (Op::Narrow(_), _) => call("narrow"),
        (Op::Require(Fault::Stated(_, message)), _) => format!("{} else {message:?}", call("require")),
        (Op::Print(label), _) => format!("{} as {label:?}", call("print")),
        (Op::Require(fault), _) => format!("{} else {}", call("require"), name(fault)),
        _ => call(&snake_case(op)),
    }
}

fn symbol(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::Eq => "==",
        BinaryOp::Ne => "!=",
        BinaryOp::Lt => "<",
        BinaryOp::Le => "<=",
        _ => return None,
    })
}

fn snake_case(op: impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{op:?}").chars() {
        if letter.is_ascii_uppercase() && !text.is_empty() {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}
