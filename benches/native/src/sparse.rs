//! The sprs crate, whose product with a vector is serial.

use crate::{Real, filling, rows::Rows};
use flatwork_bench_bridge::{Job, Request, Result};
use sprs::{CompressedStorage::CSR, CsMatViewI, prod::mul_acc_mat_vec_csr};

pub fn prepare<F: Real>(request: &Request) -> Result<Job> {
    match request.workload() {
        "spmv" => spmv::<F>(request),
        _ => request.unknown(),
    }
}

fn spmv<F: Real>(request: &Request) -> Result<Job> {
    let x = request.array::<F>("x")?;
    let (columns, values) = (Rows::indices(request, "columns", x.len())?, Rows::<F>::new(request, "values")?);
    let shape = (columns.count(), x.len());
    // SAFETY: offsets and columns are in bounds. sprs would also ask for sorted rows, which this product does not use.
    let matrix =
        unsafe { CsMatViewI::new_unchecked(CSR, shape, columns.offsets(), columns.elements(), values.elements()) };
    Ok(filling(shape.0, move |y: &mut [F]| {
        y.fill(F::zero());
        mul_acc_mat_vec_csr(matrix, x, y);
        Ok(())
    }))
}
