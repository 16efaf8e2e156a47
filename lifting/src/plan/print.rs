//! Prints a plan as the loops that it runs.

use super::{Extent, Nest, Plan, Statement, Step};
use crate::flat::{BlockId, Definition, Op, ValueId};
use std::fmt;

struct Printer<'a, 'f> {
    plan: &'a Plan,
    out: &'a mut fmt::Formatter<'f>,
    indent: usize,
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Printer { plan: self, out, indent: 0 }.block(BlockId::MAIN)
    }
}

impl Printer<'_, '_> {
    fn line(&mut self, text: impl fmt::Display) -> fmt::Result {
        writeln!(self.out, "{:1$}{text}", "", 2 * self.indent)
    }

    fn section(&mut self, title: impl fmt::Display, body: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        self.line(format_args!("{title}:"))?;
        self.indent += 1;
        body(self)?;
        self.indent -= 1;
        Ok(())
    }

    fn block(&mut self, block: BlockId) -> fmt::Result {
        let Plan { flat, blocks } = self.plan;
        for statement in &blocks[block] {
            match statement {
                Statement::Host(id) => self.value(*id)?,
                Statement::Kernel(kernel) => self.section("kernel", |this| this.nest(&kernel.nest))?,
                Statement::Recurse { calls, .. } => {
                    self.section("one call for", |this| calls.iter().try_for_each(|&call| this.value(call)))?
                }
                Statement::Free(id) if flat[*id].op == Op::Given => {}
                Statement::Free(id) => self.line(format_args!("free {id}"))?,
            }
        }
        match &flat.blocks[block].results[..] {
            [] => Ok(()),
            results => self.line(format_args!("give ({})", flat.list(results))),
        }
    }

    fn value(&mut self, id: ValueId) -> fmt::Result {
        let flat = &self.plan.flat;
        let definition = Definition(flat, id);
        let titles = match flat[id].op {
            Op::Literal(_) | Op::Position => return Ok(()),
            Op::FoldWith(_) | Op::Iterate => {
                return self
                    .section(definition, |this| flat.operator_of(id).into_iter().try_for_each(|id| this.value(id)));
            }
            Op::If(taken, _) if flat.each_call == Some(id) => {
                return self.section(format_args!("{id} = each run"), |this| this.block(taken));
            }
            Op::If(..) => ["then".into(), "else".into()],
            Op::Loop(_, round) => ["once".into(), format!("each round ({})", flat.list(&flat.blocks[round].params))],
            Op::Fix(_, body) => ["once".into(), format!("each call ({})", flat.list(&flat.blocks[body].params))],
            _ => return self.line(definition),
        };
        self.section(definition, |this| {
            flat[id]
                .op
                .blocks()
                .zip(titles)
                .try_for_each(|(block, title)| this.section(title, |this| this.block(block)))
        })
    }

    fn nest(&mut self, nest: &Nest) -> fmt::Result {
        let extent = match nest.extent {
            Extent::Described(descriptor) => format!("the row of {descriptor}"),
            Extent::Subset(keep) => format!("one, where {keep}"),
            Extent::Uniform(extent) | Extent::Computed(extent) => format!("0..{}", self.plan.flat.list(&[extent])),
        };
        for (index, stage) in nest.stages.iter().enumerate() {
            let again = if index == 0 { "" } else { ", again" };
            self.section(format_args!("for {} in {extent}{again}", nest.axis), |this| {
                for step in &stage.steps {
                    match step {
                        Step::Compute(id) => this.value(*id)?,
                        Step::Reload { value, buffer } => this.line(format_args!("{value} = reload({buffer})"))?,
                        Step::Nest(inner) => this.nest(inner)?,
                    }
                }
                stage.sinks.iter().try_for_each(|&id| this.value(id))
            })?;
            stage.then.iter().try_for_each(|&id| self.value(id))?;
        }
        Ok(())
    }
}
