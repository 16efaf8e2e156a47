//! Puts scalars in the positions that go with them, with the same bits on every call.
//!
//! The scatters use only atomics whose order makes no difference. Their kernels say how.

use crate::Run;
use flatwork_segmented::{Buffer, Reduction, Result, ScalarType};

static ADD: &str = concat!(include_str!("pairs.cuh"), include_str!("add.cu"));
static EXTREME: &str = concat!(include_str!("pairs.cuh"), include_str!("extreme.cu"));
static REPLACE: &str = concat!(include_str!("pairs.cuh"), include_str!("replace.cu"));

/// The pairs that a thread of a sum takes at a time.
const PAIRS_AT_ONCE: usize = 4;

/// For each of `size` positions, the sum of the numbers that go with it. Integers wrap.
pub(crate) fn add(run: &mut Run, positions: &Buffer, numbers: &Buffer, size: usize) -> Result<Buffer<'static>> {
    let (ty, pairs) = (numbers.ty(), numbers.len());
    let sums = run.allocate(ty, size)?;
    let out = run.address(&sums)?;
    if pairs == 0 || size == 0 {
        return run.device.fill(out, 0, size * ty.width()).map(|()| sums);
    }

    // The bytes of temporary for each position, the passes over the pairs, and the pass over the positions.
    let (bytes, passes, rounding): (_, &[_], _) = match ty {
        ScalarType::F32 => (20, &["exponents_f32", "sum_f32"], Some("round_f32")),
        ScalarType::F64 => (20, &["exponents_f64", "sum_f64"], Some("round_f64")),
        ScalarType::I64 | ScalarType::U64 => (0, &["sum_u64"], None),
        ScalarType::I32 | ScalarType::U32 => (0, &["sum_u32"], None),
        ScalarType::Bool | ScalarType::U8 => (4, &["sum_u8"], Some("round_u8")),
    };
    let temporary = run.allocate(ScalarType::U8, size * bytes)?;
    let (totals, total_bytes) = if bytes == 0 { (out, ty.width()) } else { (run.address(&temporary)?, bytes) };
    run.device.fill(totals, 0, size * total_bytes)?;

    // A limb leaves room for the carries of all pairs, and fits in an `f64`.
    let limb_bits = (62 - pairs.next_power_of_two().ilog2()).min(52).into();
    let (lower_sums, exponents) = (totals + 8 * size as u64, totals + 16 * size as u64);
    let rest = [run.address(numbers)?, totals, lower_sums, exponents, limb_bits, out];
    let params = [&words(run, positions, size)?[..], &rest].concat();
    passes.iter().try_for_each(|pass| run.share(ADD, pass, pairs.div_ceil(PAIRS_AT_ONCE), &params))?;
    rounding.map_or(Ok(()), |rounding| run.share(ADD, rounding, size, &params))?;
    Ok(sums)
}

/// For each of `size` positions, the `Min` or the `Max` of the numbers that go with it.
pub(crate) fn extreme(
    run: &mut Run,
    op: Reduction,
    positions: &Buffer,
    numbers: &Buffer,
    size: usize,
) -> Result<Buffer<'static>> {
    let ty = numbers.ty();
    let (results, keys) = (run.allocate(ty, size)?, run.allocate(ScalarType::U64, size)?);
    if size == 0 {
        return Ok(results);
    }
    let table = run.address(&keys)?;
    run.device.fill(table, 0, 8 * size)?;

    let all = u64::MAX >> (64 - 8 * ty.width());
    let sign = if matches!(ty.int_range(), Some((0, _))) { 0 } else { all / 2 + 1 };
    let (flip, magnitude) =
        (if op == Reduction::Min { sign ^ all } else { sign }, if ty.is_float() { all / 2 } else { 0 });
    let order = [ty.width() as u64, flip, magnitude, Reduction::Min.identity(ty).bits(), op.identity(ty).bits()];
    let params =
        [&words(run, positions, size)?[..], &[run.address(numbers)?, table, run.address(&results)?], &order].concat();
    if !numbers.is_empty() {
        run.share(EXTREME, "offer", numbers.len(), &params)?;
    }
    run.share(EXTREME, "decode", size, &params)?;
    Ok(results)
}

/// Writes the last scalar for each position into `base`, which nothing shares.
pub(crate) fn replace(run: &mut Run, positions: &Buffer, scalars: &Buffer, base: &mut Buffer) -> Result<()> {
    let (pairs, size) = (scalars.len(), base.len());
    if pairs == 0 || size == 0 {
        return Ok(());
    }
    let (ty, claim, grant) = match u32::try_from(pairs) {
        Ok(_) if !run.cuda.is_stressed => (ScalarType::U32, "claim_u32", "grant_u32"),
        _ => (ScalarType::U64, "claim_u64", "grant_u64"),
    };
    let slots = if size <= 8 * pairs { size } else { 2 * pairs };
    let claims = run.allocate(ty, slots)?;
    let table = run.address(&claims)?;
    run.device.fill(table, 0, slots * ty.width())?;

    let rest = [table, slots as u64, run.address(scalars)?, run.address(base)?, base.ty().width() as u64];
    let params = [&words(run, positions, size)?[..], &rest].concat();
    run.share(REPLACE, claim, pairs, &params)?;
    run.share(REPLACE, grant, slots, &params)?;
    Ok(())
}

/// The kernels' `Positions`.
fn words(run: &mut Run, positions: &Buffer, size: usize) -> Result<[u64; 4]> {
    Ok([run.address(positions)?, (positions.ty().width() == 8).into(), positions.len() as u64, size as u64])
}
