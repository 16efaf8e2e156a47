//! Matrix products. Evenly spaced products of one shape are a *series*, which cuBLAS takes in one call. Where there are
//! many small series, as in a map over ragged matrices, one launch of a kernel takes them all.

mod cublas;

use crate::Run;
use cublas::Series;
use flatwork_host::Product;
use flatwork_segmented::{Buffer, Result, ScalarType};

static GROUPED: &str = include_str!("grouped.cu");

/// The side of the square that a block of the kernel makes.
const SIDE: usize = 64;
/// Up to this many series are each worth a call, however small.
const FEW_SERIES: usize = 4;
/// Among more, one is worth a call for this many multiplications, or for sums that would hold up a block.
const MANY_MULTIPLICATIONS: usize = 1 << 27;
const MANY_TERMS: usize = 1 << 13;
/// cuBLAS chooses its method, and so its rounding, by the alignment of addresses up to this.
const ALIGNMENT: u64 = 256;

/// The `size` floats of all `products`, whose factors lie in the two buffers.
pub(crate) fn multiply(
    run: &mut Run,
    factors: [&Buffer; 2],
    products: &[Product],
    size: usize,
) -> Result<Buffer<'static>> {
    let ty = factors[0].ty();
    let results = run.allocate(ty, size)?;
    let [a, b] = [aligned(run, factors[0])?, aligned(run, factors[1])?];
    let addresses = [run.address(&a)?, run.address(&b)?, run.address(&results)?];

    let (all, mut rest) = (Vec::from_iter(in_series(products)), Vec::new());
    for &products in &all {
        let is_worth_a_call = all.len() <= FEW_SERIES || is_large(products);
        match Series::new(products).filter(|_| is_worth_a_call && !run.cuda.is_stressed) {
            Some(series) => series.multiply(run.cuda, ty, addresses)?,
            None => rest.extend(products),
        }
    }
    multiply_grouped(run, ty, addresses, &rest)?;
    Ok(results)
}

/// A slice may be uploaded alone in one call and with its whole allocation in the next, which must change no bit.
fn aligned<'a>(run: &mut Run, factor: &Buffer<'a>) -> Result<Buffer<'a>> {
    if run.address(factor)?.is_multiple_of(ALIGNMENT) { Ok(factor.clone()) } else { run.joined(factor.ty(), &[factor]) }
}

fn in_series(mut products: &[Product]) -> impl Iterator<Item = &[Product]> {
    let form = |&Product { m, n, k, a, b, .. }: &Product| {
        [m, n, k, a.row_stride, a.column_stride, b.row_stride, b.column_stride]
    };
    std::iter::from_fn(move || {
        let first_steps = steps(products);
        let goes_on =
            |pair: &&[Product]| form(&pair[0]) == form(&pair[1]) && first_steps.is_some() && steps(pair) == first_steps;
        products.split_off(..1 + products.windows(2).take_while(goes_on).count())
    })
}

/// How far each factor moves on from the first product to the second, if neither moves back.
fn steps(products: &[Product]) -> Option<[usize; 2]> {
    let [first, second] = products.first_chunk()?;
    Some([second.a.start.checked_sub(first.a.start)?, second.b.start.checked_sub(first.b.start)?])
}

fn is_large(series: &[Product]) -> bool {
    let Product { m, n, k, .. } = series[0];
    k >= MANY_TERMS || (series.len() * m * n).saturating_mul(k) >= MANY_MULTIPLICATIONS
}

fn multiply_grouped(run: &mut Run, ty: ScalarType, addresses: [u64; 3], products: &[Product]) -> Result<()> {
    if products.is_empty() {
        return Ok(());
    }
    let (mut table, mut blocks) = (Vec::new(), 0);
    for &Product { m, n, k, a, b, start } in products {
        table.extend([
            blocks,
            start,
            k,
            a.start,
            m,
            a.row_stride,
            a.column_stride,
            b.start,
            n,
            b.column_stride,
            b.row_stride,
        ]);
        blocks += m.div_ceil(SIDE) * n.div_ceil(SIDE);
    }
    let table = Buffer::from(table);
    let params = [&[run.address(&table)?, products.len() as u64][..], &addresses].concat();
    let name = if ty == ScalarType::F32 { "multiply_f32" } else { "multiply_f64" };
    run.device.launch(&run.device.function(GROUPED, name)?, blocks, &params)
}
