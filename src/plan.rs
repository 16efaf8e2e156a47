//! What the compiler made of a program.

use crate::backend::Compiled;
use flatwork_segmented::Value;
use std::fmt;

/// How a program runs on arguments of one layout. It prints as the nested program, the flat one and the kernels.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The number of kernels: fused traversals of the data.
    pub kernels: usize,
    /// The number of arrays that are stored and are not results.
    pub temporaries: usize,
    listing: String,
}

impl Plan {
    pub(crate) fn new(program: &Compiled, inputs: &[Value]) -> Self {
        let plan = program.executable.plan(inputs);
        let stages = [
            ("nested program", program.executable.program().to_string()),
            ("flat program", plan.flat.to_string()),
            ("kernels", plan.to_string()),
        ];
        let listing = stages.map(|(title, text)| format!("== {title} ==\n{}\n", text.trim_end())).join("\n");
        Self { kernels: plan.kernels(), temporaries: plan.temporaries(), listing }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.listing)
    }
}
