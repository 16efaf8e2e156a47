//! Flat runs of scalars, owned or borrowed.

use crate::{Error, ErrorKind, Primitive, Result, ScalarType, ScalarValue};
use std::alloc::{self, Layout};
use std::any::Any;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fmt, marker::PhantomData, ops::Range, slice};

/// An immutable run of scalars that is cheap to clone and to slice. One that is owned lives for `'static`.
#[derive(Clone)]
pub struct Buffer<'a> {
    ty: ScalarType,
    /// Aligned for `ty`, and the start of `len` valid values of it.
    start: NonNull<u8>,
    len: usize,
    owner: Option<Arc<Allocation>>,
    borrow: PhantomData<&'a [u8]>,
}

/// Memory of the global allocator, laid out as a `Vec` of scalars would have it.
struct Allocation {
    start: NonNull<u8>,
    layout: Layout,
    /// How many of its bytes have been written: a `Vec`'s spare capacity has not.
    initialized: usize,
    device_copy: OnceLock<Box<dyn Any + Send + Sync>>,
    charge: Option<Charge>,
}

/// Bytes that count towards a running total until this is dropped.
pub struct Charge {
    bytes: usize,
    total: Arc<AtomicUsize>,
}

impl Charge {
    /// Adds `bytes` to `total`.
    pub fn new(total: &Arc<AtomicUsize>, bytes: usize) -> Self {
        total.fetch_add(bytes, Ordering::Relaxed);
        Self { bytes, total: total.clone() }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

// SAFETY: an allocation is plain bytes, freed once by its last owner.
unsafe impl Send for Allocation {}
// SAFETY: the bytes are written only through `&mut` access to the one owner.
unsafe impl Sync for Allocation {}
// SAFETY: a buffer is a shared slice of scalars.
unsafe impl Send for Buffer<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer<'_> {}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: `start` came from the global allocator with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
        }
    }
}

impl<T: Primitive> From<Vec<T>> for Buffer<'_> {
    fn from(values: Vec<T>) -> Self {
        let mut values = ManuallyDrop::new(values);
        let start = NonNull::new(values.as_mut_ptr().cast()).expect("a Vec's pointer is not null");
        let layout = Layout::array::<T>(values.capacity()).expect("a Vec's layout is valid");
        Self::owning(T::TYPE, values.len(), start, layout)
    }
}

impl<'a, T: Primitive> From<&'a [T]> for Buffer<'a> {
    fn from(values: &'a [T]) -> Self {
        Self { ty: T::TYPE, start: NonNull::from(values).cast(), len: values.len(), owner: None, borrow: PhantomData }
    }
}

impl<'a> Buffer<'a> {
    fn owning(ty: ScalarType, len: usize, start: NonNull<u8>, layout: Layout) -> Self {
        let initialized = len * ty.width();
        let owner = Arc::new(Allocation { start, layout, initialized, device_copy: OnceLock::new(), charge: None });
        Self { ty, start, len, owner: Some(owner), borrow: PhantomData }
    }

    /// No scalars of type `ty`.
    pub fn empty(ty: ScalarType) -> Self {
        Self { ty, start: NonNull::<u64>::dangling().cast(), len: 0, owner: None, borrow: PhantomData }
    }

    /// `len` zeros, or an error if the memory cannot be had.
    pub fn zeroed(ty: ScalarType, len: usize) -> Result<Self> {
        if len == 0 {
            return Ok(Self::empty(ty));
        }
        let refuse = || Error::new(ErrorKind::Limit, format!("not enough memory for {len} elements of {ty}"));
        let size = len.checked_mul(ty.width()).ok_or_else(refuse)?;
        let layout = Layout::from_size_align(size, ty.width()).map_err(|_| refuse())?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(refuse)?;
        ask_for_huge_pages(start.as_ptr(), size);
        Ok(Self::owning(ty, len, start, layout))
    }

    /// The type of its scalars.
    #[inline]
    pub fn ty(&self) -> ScalarType {
        self.ty
    }

    /// The number of scalars.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no scalars.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its bytes, aligned for its type.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the scalars are initialised and have no padding, and the owner or the borrow keeps them alive.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len * self.ty.width()) }
    }

    /// Its scalars.
    ///
    /// # Panics
    /// If they have another type.
    #[inline]
    pub fn as_slice<T: Primitive>(&self) -> &[T] {
        assert_eq!(self.ty, T::TYPE);
        // SAFETY: `start` points to `len` aligned and valid values of this type.
        unsafe { slice::from_raw_parts(self.start.as_ptr().cast(), self.len) }
    }

    /// The scalar at `index`.
    ///
    /// # Panics
    /// Out of bounds.
    pub fn get(&self, index: usize) -> ScalarValue {
        assert!(index < self.len, "index {index} is out of bounds for length {}", self.len);
        let (width, mut bytes) = (self.ty.width(), [0; 8]);
        bytes[..width].copy_from_slice(&self.bytes()[index * width..][..width]);
        ScalarValue::from_bits(self.ty, u64::from_le_bytes(bytes))
    }

    /// A part of it, in O(1).
    ///
    /// # Panics
    /// Out of bounds.
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "{range:?} is out of bounds for length {}",
            self.len
        );
        // SAFETY: the range is within the buffer.
        let start = unsafe { self.start.add(range.start * self.ty.width()) };
        Self { start, len: range.len(), ..self.clone() }
    }

    /// The same bytes, with signed integers read as unsigned.
    pub fn unsigned(self) -> Self {
        match self.ty {
            ScalarType::I32 => Self { ty: ScalarType::U32, ..self },
            ScalarType::I64 => Self { ty: ScalarType::U64, ..self },
            _ => self,
        }
    }

    /// Whether both are the same scalars in the same memory.
    #[inline]
    pub fn is_same(&self, other: &Buffer) -> bool {
        (self.ty, self.start, self.len) == (other.ty, other.start, other.len)
    }

    /// Whether it keeps its memory alive.
    pub(crate) fn is_owned(&self) -> bool {
        self.owner.is_some()
    }

    /// A buffer that borrows nothing: itself if it is owned, or else a copy.
    pub fn into_owned(self) -> Result<Buffer<'static>> {
        if self.owner.is_some() {
            return Ok(Buffer {
                ty: self.ty,
                start: self.start,
                len: self.len,
                owner: self.owner,
                borrow: PhantomData,
            });
        }
        let copy = Buffer::zeroed(self.ty, self.len)?;
        // SAFETY: nothing shares the copy, and it has the same type and length.
        unsafe { copy.start.copy_from_nonoverlapping(self.start, self.bytes().len()) };
        Ok(copy)
    }

    /// Its scalars as a `Vec`, with no copy if nothing else shares the memory.
    ///
    /// # Panics
    /// If they have another type.
    pub fn into_vec<T: Primitive>(mut self) -> Vec<T> {
        assert_eq!(self.ty, T::TYPE);
        match self.owner.as_mut().and_then(Arc::get_mut) {
            Some(owner) if owner.start == self.start => {
                let capacity = std::mem::replace(&mut owner.layout, Layout::new::<()>()).size() / size_of::<T>();
                // SAFETY: the memory has a `Vec<T>`'s layout, and its owner, now of size zero, will not free it.
                unsafe { Vec::from_raw_parts(self.start.as_ptr().cast(), self.len, capacity) }
            }
            _ => self.as_slice().to_vec(),
        }
    }

    /// Its bytes for writing, if nothing else shares the memory.
    ///
    /// # Safety
    /// A buffer of `bool` must hold only 0 and 1 when it is next read through [`Buffer::as_slice`].
    pub unsafe fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        if self.len > 0 {
            Arc::get_mut(self.owner.as_mut()?)?.device_copy.take();
        }
        // SAFETY: this is the only owner, and it is borrowed mutably.
        Some(unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len * self.ty.width()) })
    }

    /// How many scalars of type `ty` its memory could hold anew: none if it is shared or borrowed, or of another width.
    pub fn room_for(&self, ty: ScalarType) -> Option<usize> {
        let owner = self.owner.as_ref().filter(|owner| Arc::strong_count(owner) == 1)?;
        (ty.width() == self.ty.width()).then_some(owner.initialized / ty.width())
    }

    /// Its memory, as `len` scalars of type `ty` that hold whatever was there.
    ///
    /// # Panics
    /// If it has no [room](Buffer::room_for) for them.
    ///
    /// # Safety
    /// As for [`Buffer::bytes_mut`].
    pub unsafe fn recycle<'b>(self, ty: ScalarType, len: usize) -> Buffer<'b> {
        assert!(self.room_for(ty).is_some_and(|room| len <= room));
        let start = self.owner.as_ref().map_or(self.start, |owner| owner.start);
        Buffer { ty, start, len, owner: self.owner, borrow: PhantomData }
    }

    /// Replaces the charge that lasts as long as its memory, in whichever slice. Shared or borrowed memory is left alone.
    pub fn set_charge(&mut self, charge: Option<Charge>) {
        if let Some(owner) = self.owner.as_mut().and_then(Arc::get_mut) {
            owner.charge = charge;
        }
    }

    /// Where a back end may keep its copy of the whole allocation. Borrowed memory has no such place.
    pub fn device_copy(&self) -> Option<&OnceLock<Box<dyn Any + Send + Sync>>> {
        self.owner.as_deref().map(|owner| &owner.device_copy)
    }
}

impl fmt::Debug for Buffer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries((0..self.len).map(|index| self.get(index))).finish()
    }
}

/// Large buffers fault in and stream much faster on huge pages, which Linux often gives only on request.
fn ask_for_huge_pages(start: *mut u8, size: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if size >= 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        let (start, size) = (start.wrapping_add(skipped), (size - skipped) / HUGE_PAGE * HUGE_PAGE);
        #[cfg(all(target_os = "linux", not(miri)))]
        // SAFETY: the range is within one allocation, and the advice does not change its contents.
        unsafe {
            libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE);
        }
        #[cfg(not(all(target_os = "linux", not(miri))))]
        let _ = (start, size);
    }
}
