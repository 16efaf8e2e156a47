//! Numbers from the bytes of a binary file.

use flatwork_segmented::{Buffer, Primitive, ScalarType};

/// The numbers in `bytes`, which need not be aligned.
pub(crate) fn numbers(ty: ScalarType, bytes: &[u8]) -> Buffer<'static> {
    fn copy<T: Primitive + bytemuck::Pod>(bytes: &[u8]) -> Buffer<'static> {
        Vec::from_iter(unaligned::<T>(bytes)).into()
    }
    match ty {
        ScalarType::Bool => Vec::from_iter(bytes.iter().map(|&byte| byte != 0)).into(),
        ScalarType::U8 => copy::<u8>(bytes),
        ScalarType::I32 => copy::<i32>(bytes),
        ScalarType::U32 => copy::<u32>(bytes),
        ScalarType::I64 => copy::<i64>(bytes),
        ScalarType::U64 => copy::<u64>(bytes),
        ScalarType::F32 => copy::<f32>(bytes),
        ScalarType::F64 => copy::<f64>(bytes),
    }
}

pub(crate) fn unaligned<T: bytemuck::Pod>(bytes: &[u8]) -> impl ExactSizeIterator<Item = T> + Clone {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}
