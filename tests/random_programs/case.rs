//! One test case: a program, its inputs, and what the reference makes of them.

use crate::dice::{Dice, Record};
use crate::generator::{self, Approximation, Settings};
use crate::{agreement::show, data};
use flatwork_lifting::{nested::Program, simplify};
use flatwork_reference::{Trace, trace};
use flatwork_segmented::{Column, Value};
use std::fmt;

/// Sizes grow over this many seeds, and then start again.
const CYCLE: u64 = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Floats {
    /// Whatever may be regrouped or fused is a small whole number, so back ends agree exactly.
    Exact,
    /// Any floats. Results depend on the order of every sum, and the reference does not predict them.
    Rough,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Inputs {
    /// Mostly small, but a few large enough to be cut up under a back end's default settings.
    Mixed,
    /// Of so many elements that work of a higher order stands out.
    Large,
}

/// All that a case is made from, but for the rolls of its dice.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub seed: u64,
    settings: Settings,
    scale: usize,
}

pub struct Case {
    pub recipe: Recipe,
    /// The rolls that made the program, and those that made the inputs.
    pub records: [Record; 2],
    pub program: Program,
    pub productions: Vec<&'static str>,
    pub approximation: Approximation,
    pub inputs: Vec<Value<'static>>,
    pub trace: Trace,
}

impl Case {
    /// The first case from `seed` that is cheap enough and keeps the generator's assumptions. Three seeds in four
    /// insist that nothing fails, and one in eight that something does.
    pub fn from_seed(seed: u64, floats: Floats, inputs: Inputs) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = 1 + (seed % CYCLE).isqrt() as usize;
        let settings = Settings { steps: 1 + rng.usize(size / 3..size) * 3 / 4, floats, reckless: rng.u8(..4) == 0 };
        let scale = match inputs {
            Inputs::Large => 2000,
            Inputs::Mixed if size > 10 && rng.u16(..if seed < CYCLE { 50 } else { 1500 }) == 0 => 20_000,
            Inputs::Mixed if seed < CYCLE || rng.u8(..10) == 0 => 6 * size,
            // The reference takes most of the time of a long run, so its inputs are mostly smaller still.
            Inputs::Mixed => size,
        };
        let recipe = Recipe { seed, settings, scale };
        let must_fail = settings.reckless && rng.bool();
        let is_wanted = |case: &Case| if case.trace.failures.is_empty() { !must_fail } else { settings.reckless };
        loop {
            let program_seed = rng.u64(..);
            let mut attempts = (0..3).filter_map(|_| recipe.make([program_seed, rng.u64(..)].map(Dice::seeded)));
            if let Some(case) = attempts.find(is_wanted) {
                return case;
            }
        }
    }

    pub fn simplified(&self) -> Program {
        simplify(&self.program)
    }
}

impl Recipe {
    /// The case that these dice give, unless it is too much work or breaks an assumption.
    pub fn make(self, [program_dice, data_dice]: [Dice; 2]) -> Option<Case> {
        let types = data::input_types(&program_dice);
        let (program, productions, approximation) = generator::program(&program_dice, &types, self.settings)?;
        let inputs = data::inputs(&data_dice, &types, self.scale, self.settings.floats);
        let trace = trace(&program, &inputs, 1000 + 25 * self.scale as u64).ok()?;
        let records = [program_dice, data_dice].map(Dice::into_record);
        let is_valid = !trace.failures.iter().any(generator::is_broken_assumption);
        is_valid.then_some(Case { recipe: self, records, program, productions, approximation, inputs, trace })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, input) in self.inputs.iter().enumerate() {
            writeln!(f, "in{index} = {}", show(input))?;
            for column in columns(input) {
                if let Column::Rows(rows) = column {
                    let address = rows.0.buffer().map(|offsets| offsets.bytes().as_ptr());
                    writeln!(f, "  cut by {:?} at {address:?}", rows.0.offsets())?;
                }
            }
        }
        writeln!(f, "the reference gives: {}", self.trace.result.as_ref().map_or("a failure".into(), show))?;
        self.trace.failures.iter().take(10).try_for_each(|failure| writeln!(f, "the reference finds: {failure}"))
    }
}

/// Every column in `value`, at any depth.
pub fn columns<'v, 'a>(value: &'v Value<'a>) -> Vec<&'v Column<'a>> {
    fn within<'v, 'a>(column: &'v Column<'a>) -> Vec<&'v Column<'a>> {
        let parts = match column {
            Column::Scalars(_) => &[],
            Column::Tuples(_, fields) => &fields[..],
            Column::Rows(rows) => std::slice::from_ref(&rows.1),
        };
        [column].into_iter().chain(parts.iter().flat_map(within)).collect()
    }
    match value {
        Value::Scalar(_) => Vec::new(),
        Value::Tuple(fields) => fields.iter().flat_map(columns).collect(),
        Value::Array(column) => within(column),
    }
}
