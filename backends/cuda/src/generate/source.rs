//! Prints the struct of each pass, and modules of them.

use super::folds::{Column, fields, kind_of, operator};
use super::function::{Context, Facts, Function, Wanted, declaration};
use super::passes::{Body, Outline, Part};
use super::{Axis, Kept, LAUNCH_WORDS, Param, Pass, Setting, Task, Template, Temporary, Walk, Width, column_types};
use crate::device::MAX_PARAMS;
use flatwork_lifting::flat::{AxisId, Fold, Program, ROOT, ValueId};
use flatwork_lifting::plan::Extent;
use flatwork_segmented::{Error, ErrorKind, Result};
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// Of the 48 KB that a block may have without asking, what the folds of a tile may take.
const SHARED_BYTES: usize = 32 << 10;
/// A longer body would take too long to compile once for each item, and has enough to do while it waits for memory.
const LONGEST_UNROLLED: usize = 64;

/// The source of a module whose kernels `pass0`, `pass1` and so on run these passes.
pub(crate) fn module(passes: &[&Pass]) -> String {
    let mut text = concat!(
        include_str!("../templates/scalars.cuh"),
        include_str!("../templates/failures.cuh"),
        include_str!("../templates/passes.cuh"),
        include_str!("../templates/segmented.cuh"),
        include_str!("../templates/wide.cuh"),
    )
    .to_owned();
    for (k, Pass { source, template, .. }) in passes.iter().enumerate() {
        let template = match template {
            Template::Each => "each",
            Template::Expand | Template::Reduce | Template::Scan => "segmented",
            Template::Wide => "wide",
        };
        _ = write!(text, "\nstruct Pass{k} {{\n{source}}};\n\n");
        _ = writeln!(
            text,
            "FITTED_KERNEL(pass{k}, Pass{k}::THREADS, Pass{k}::BLOCKS, Pass{k}::Params) {{ {template}<Pass{k}>(p); }}"
        );
    }
    text
}

pub(super) fn print(
    setting: Setting,
    axes: &FxHashMap<AxisId, Axis>,
    outline: &Outline,
    results: &[ValueId],
) -> Result<Vec<Task>> {
    let mut wanted = Wanted::default();
    for &id in results {
        let columns = column_types(setting.flat, id).into_iter().enumerate();
        wanted.extend(columns.map(|(column, ty)| (Temporary { kept: Kept::Value(id, column), axis: ROOT, ty }, false)));
    }
    let mut tasks = Vec::new();
    for part in outline.parts.iter().rev() {
        match part {
            Part::Describe(axis) => tasks.push(Task::Describe(*axis)),
            Part::Pass { body, folds, finish } => {
                let context = Context { setting, axes, outline, wanted: &mut wanted, facts: Facts::default() };
                tasks.extend(pass(context, body, folds, finish)?.map(Task::Launch));
            }
        }
    }
    assert!(wanted.values().all(|&is_written| is_written), "a pass reads what no earlier one keeps");
    tasks.reverse();
    Ok(tasks)
}

/// The bodies of the functions of a pass's struct.
struct Functions {
    /// What `body` does once for a row, and then for each element.
    row: String,
    element: String,
    combine: String,
    finish: String,
}

impl Functions {
    fn print(context: &mut Context, body: &Body, folds: &[ValueId], finish: &Body) -> Self {
        let flat = context.setting.flat;
        let reduces = folds.first().is_some_and(|&id| kind_of(flat[id].op) == Fold::Reduce);
        let mut function = Function::new(context, finish.within, !reduces);
        function.unpack(folds);
        function.run(&finish.actions);
        let finish = function.into_code().concat();

        let mut function = Function::new(context, body.within, true);
        function.run(&body.actions);
        for (&id, fields) in folds.iter().zip(fields(flat, folds, "fold")) {
            for (field, x) in fields.iter().zip(function.term(id, "at.position()")) {
                function.line(function.innermost(), format_args!("{field} = {x};"));
            }
        }
        let [row, element] = function.into_code();
        Self { row, element, combine: operator(context, body.within, folds), finish }
    }

    fn unrolls(&self) -> bool {
        self.element.lines().count() <= LONGEST_UNROLLED && !self.element.contains("for (")
    }

    /// The `Fold` of these columns, and the functions.
    fn members(&self, columns: &[Column]) -> String {
        let Self { row, element, combine, finish } = self;
        let (mut fold, mut widened) = (String::new(), String::new());
        for (k, column) in columns.iter().enumerate() {
            let [near, far] = column.types();
            _ = write!(fold, " Either<IS_FAR, {far}, {near}> c{k};");
            _ = match column {
                Column::Position => write!(widened, "first + u32(fold.c{k} - first), "),
                _ => write!(widened, "fold.c{k}, "),
            };
        }
        format!(
            "    template <bool IS_FAR> struct Fold {{{fold} }};

    template <bool CAREFUL> static INLINE auto body(const Params& p, At at, u64 outer) {{
{row}        return [=, &p](At at, bool& ok) {{
        Fold<false> fold;
{element}        return fold;
        }};
    }}

    template <bool CAREFUL, class Fold> static INLINE Fold combine(const Params& p, At at, Fold a, Fold b, bool& ok) {{
        Fold total;
{combine}        return total;
    }}

    static INLINE Fold<true> widen(Fold<false> fold, u64 first) {{ return {{{widened}}}; }}

    template <bool CAREFUL> static INLINE void finish(const Params& p, At at, Fold<true> total, bool is_empty, bool& ok) {{
{finish}    }}
"
        )
    }
}

/// A pass, unless it would have no effect.
fn pass(mut context: Context, body: &Body, folds: &[ValueId], finish: &Body) -> Result<Option<Pass>> {
    let (flat, wanted_later) = (context.setting.flat, context.wanted.len());
    let axis = context.outline.loops[body.within.expect("a pass is over a loop")].axis;
    let kind = folds.first().map(|&id| kind_of(flat[id].op));
    let functions = Functions::print(&mut context, body, folds, finish);
    let Facts { mut params, loops, has_effects, can_fail, has_loops, needs_row } = context.facts;
    if !has_effects && kind.is_none() {
        return Ok(None);
    }
    let first_wanted = context.wanted.keys().skip(wanted_later).copied();
    let frees = first_wanted.filter(|temporary| !matches!(temporary.kept, Kept::Extent(_))).collect();
    params.extend((!loops.is_empty()).then_some(Param::Loops(loops)));
    let columns: Vec<_> = folds.iter().flat_map(|&id| Column::of(flat, id)).collect();

    let template = match kind {
        _ if context.axes[&axis].walk != Walk::Flat => Template::Wide,
        Some(Fold::Reduce) => Template::Reduce,
        Some(_) => Template::Scan,
        None if needs_row => Template::Expand,
        None => Template::Each,
    };
    let (threads, items) = tile(context.setting, template, &columns)?;
    let unrolls = functions.unrolls();
    let is_broad = |axis| context.setting.widths.contains(&(axis, Width::Broad));
    let lanes = if template == Template::Wide && unrolls && is_broad(flat[axis].axis) { 4 } else { 1 };
    let is_regular = matches!(context.axes[&axis].extent, Extent::Uniform(_));
    let blocks = if unrolls && lanes == 1 { 4 } else { 3 };
    let folding = kind.map_or("NONE".into(), |kind| format!("{kind:?}").to_uppercase());

    let (declared, members) = (declare(flat, &params)?, functions.members(&columns));
    let source = format!(
        "    static constexpr u32 THREADS = {threads}, ITEMS = {items}, LANES = {lanes}, BLOCKS = {blocks};
    static constexpr Folding FOLDING = Folding::{folding};
    static constexpr bool CAN_FAIL = {can_fail}, HAS_LOOPS = {has_loops}, NEEDS_ROW = {needs_row}, UNROLLS = {unrolls};
    static constexpr bool IS_REGULAR = {is_regular};
    struct Params {{ Launch launch;{declared} }};
{members}"
    );
    let (tile, carry_bytes) = (threads * items, 8 * columns.len().max(1));
    Ok(Some(Pass { axis, template, source, params, frees, tile, lanes, carry_bytes }))
}

/// The members of a pass's `Params` after its `Launch`. NVRTC does not compile a kernel that has too many.
fn declare(flat: &Program, params: &[Param]) -> Result<String> {
    let words = LAUNCH_WORDS + params.iter().map(Param::words).sum::<usize>();
    if words > MAX_PARAMS {
        let message =
            format!("on CUDA, the arrays and scalars of one loop can take {MAX_PARAMS} words, and not {words}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(params
        .iter()
        .enumerate()
        .map(|(k, param)| format!(" {};", declaration(flat, param, &format!("a{k}"))))
        .collect())
}

/// The threads in a block, and the elements that each takes at a time.
fn tile(setting: Setting, template: Template, columns: &[Column]) -> Result<(usize, usize)> {
    let widths = || columns.iter().map(|column| column.types()[0].width());
    let end = widths().fold(0, |end: usize, width| end.next_multiple_of(width) + width);
    let bytes = end.next_multiple_of(widths().max().unwrap_or(1));
    let (threads, items) = match (template, bytes) {
        _ if setting.is_stressed => (64, if bytes <= 32 { 3 } else { 1 }),
        (Template::Each | Template::Wide, _) => (256, 4),
        (_, ..=4) => (256, 11),
        (_, ..=8) => (256, 7),
        (_, ..=16) => (256, 5),
        (_, ..=32) => (256, 3),
        (_, ..=128) => (256, 1),
        _ => (64, 1),
    };
    if threads * items * bytes > SHARED_BYTES && template != Template::Wide {
        let message = format!("on CUDA, a reduction or a scan takes elements of at most 512 bytes, and not of {bytes}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok((threads, items))
}
