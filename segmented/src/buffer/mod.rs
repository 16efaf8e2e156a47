//! Flat runs of scalars: owned or borrowed, on the host or on a device.

mod allocation;
mod device;

pub use allocation::Charge;
pub use device::DeviceMemory;
pub(crate) use device::or_panic;

use crate::{Error, ErrorKind, Primitive, Result, ScalarType, ScalarValue};
use allocation::{Allocation, Heap, Home};
use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, marker::PhantomData, ops::Range, slice};

/// An immutable run of scalars that is cheap to clone and to slice. One that is owned lives for `'static`.
///
/// One that lives [on a device](Buffer::on_device) is downloaded when the host first reads its bytes. A method that has no
/// `Result` to return panics if that fails; after [`fetch`](Buffer::fetch) has succeeded, none can.
#[derive(Clone)]
pub struct Buffer<'a> {
    ty: ScalarType,
    start: Start,
    len: usize,
    owner: Option<Arc<Allocation>>,
    borrow: PhantomData<&'a [u8]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Start {
    /// Aligned for the buffer's type, and the start of `len` valid values of it.
    Host(NonNull<u8>),
    /// This many bytes into the owner's memory on a device.
    Device(usize),
}

// SAFETY: a buffer is a shared slice of scalars.
unsafe impl Send for Buffer<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer<'_> {}

impl<T: Primitive> From<Vec<T>> for Buffer<'_> {
    fn from(values: Vec<T>) -> Self {
        let mut values = ManuallyDrop::new(values);
        let start = NonNull::new(values.as_mut_ptr().cast()).expect("a Vec's pointer is not null");
        let layout = Layout::array::<T>(values.capacity()).expect("a Vec's layout is valid");
        Self::owning(T::TYPE, values.len(), Heap { start, layout, initialized: size_of_val(values.as_slice()) })
    }
}

impl<'a, T: Primitive> From<&'a [T]> for Buffer<'a> {
    fn from(values: &'a [T]) -> Self {
        let start = Start::Host(NonNull::from(values).cast());
        Self { ty: T::TYPE, start, len: values.len(), owner: None, borrow: PhantomData }
    }
}

impl<'a> Buffer<'a> {
    fn owning(ty: ScalarType, len: usize, heap: Heap) -> Self {
        let start = Start::Host(heap.start);
        Self { ty, start, len, owner: Some(Allocation::new(Home::Host(heap))), borrow: PhantomData }
    }

    /// No scalars of type `ty`.
    pub fn empty(ty: ScalarType) -> Self {
        Self { ty, start: Start::Host(NonNull::<u64>::dangling().cast()), len: 0, owner: None, borrow: PhantomData }
    }

    /// `len` zeros, or an error if the memory cannot be had.
    pub fn zeroed(ty: ScalarType, len: usize) -> Result<Self> {
        if len == 0 {
            return Ok(Self::empty(ty));
        }
        let heap = len.checked_mul(ty.width()).and_then(|size| Heap::zeroed(size, ty.width()));
        let refuse = || Error::new(ErrorKind::Limit, format!("not enough memory for {len} elements of {ty}"));
        Ok(Self::owning(ty, len, heap.ok_or_else(refuse)?))
    }

    /// The address of its first scalar on the host.
    #[inline]
    fn pointer(&self) -> NonNull<u8> {
        match self.start {
            Start::Host(start) => start,
            Start::Device(offset) => self.fetched_pointer(offset),
        }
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
        unsafe { slice::from_raw_parts(self.pointer().as_ptr(), self.len * self.ty.width()) }
    }

    /// Its scalars.
    ///
    /// # Panics
    /// If they have another type.
    #[inline]
    pub fn as_slice<T: Primitive>(&self) -> &[T] {
        assert_eq!(self.ty, T::TYPE);
        // SAFETY: `start` points to `len` aligned and valid values of this type.
        unsafe { slice::from_raw_parts(self.pointer().as_ptr().cast(), self.len) }
    }

    /// The scalar at `index`.
    ///
    /// # Panics
    /// Out of bounds.
    #[inline]
    pub fn get(&self, index: usize) -> ScalarValue {
        or_panic(self.try_get(index))
    }

    /// [`get`](Self::get), with an error if a device cannot be read. It downloads that scalar alone.
    pub fn try_get(&self, index: usize) -> Result<ScalarValue> {
        assert!(index < self.len, "index {index} is out of bounds for length {}", self.len);
        let (width, mut bytes) = (self.ty.width(), [0; 8]);
        match self.start {
            Start::Host(_) => bytes[..width].copy_from_slice(&self.bytes()[index * width..][..width]),
            Start::Device(offset) => self.peek(offset + index * width, &mut bytes[..width])?,
        }
        Ok(ScalarValue::from_bits(self.ty, u64::from_le_bytes(bytes)))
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
        let skipped = range.start * self.ty.width();
        let start = match self.start {
            // SAFETY: the range is within the buffer.
            Start::Host(start) => Start::Host(unsafe { start.add(skipped) }),
            Start::Device(offset) => Start::Device(offset + skipped),
        };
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
        let owner = |buffer: &Buffer| buffer.owner.as_ref().map(Arc::as_ptr);
        (self.ty, self.start, self.len) == (other.ty, other.start, other.len)
            && (matches!(self.start, Start::Host(_)) || owner(self) == owner(other))
    }

    /// Whether it keeps its memory alive.
    #[inline]
    pub fn is_owned(&self) -> bool {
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
        unsafe { copy.pointer().copy_from_nonoverlapping(self.pointer(), self.bytes().len()) };
        Ok(copy)
    }

    /// Its scalars as a `Vec`, with no copy if nothing else shares the memory.
    ///
    /// # Panics
    /// If they have another type.
    pub fn into_vec<T: Primitive>(self) -> Vec<T> {
        assert_eq!(self.ty, T::TYPE);
        let mut buffer = self.into_host();
        match buffer.owner.as_mut().and_then(Arc::get_mut) {
            Some(Allocation { home: Home::Host(heap), .. }) if Start::Host(heap.start) == buffer.start => {
                let capacity = std::mem::replace(&mut heap.layout, Layout::new::<()>()).size() / size_of::<T>();
                // SAFETY: the memory has a `Vec<T>`'s layout, and its owner, now of size zero, will not free it.
                unsafe { Vec::from_raw_parts(heap.start.as_ptr().cast(), buffer.len, capacity) }
            }
            _ => buffer.as_slice().to_vec(),
        }
    }

    /// Its bytes for writing, if it lives on the host and nothing else shares the memory.
    ///
    /// # Safety
    /// A buffer of `bool` must hold only 0 and 1 when it is next read through [`Buffer::as_slice`].
    pub unsafe fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        let Start::Host(start) = self.start else { return None };
        if self.len > 0 {
            Arc::get_mut(self.owner.as_mut()?)?.device_copy.take();
        }
        // SAFETY: this is the only owner, and it is borrowed mutably.
        Some(unsafe { slice::from_raw_parts_mut(start.as_ptr(), self.len * self.ty.width()) })
    }

    /// How many scalars of type `ty` its memory could hold anew: none if it is shared, borrowed, on a device, or of
    /// another width.
    pub fn room_for(&self, ty: ScalarType) -> Option<usize> {
        let heap = self.owner.as_ref().filter(|owner| Arc::strong_count(owner) == 1)?.heap()?;
        (ty.width() == self.ty.width()).then_some(heap.initialized / ty.width())
    }

    /// Its memory, as `len` scalars of type `ty` that hold whatever was there. [Writing](Buffer::bytes_mut) them drops
    /// any copy on a device.
    ///
    /// # Panics
    /// If it has no [room](Buffer::room_for) for them.
    ///
    /// # Safety
    /// As for [`Buffer::bytes_mut`].
    pub unsafe fn recycle<'b>(self, ty: ScalarType, len: usize) -> Buffer<'b> {
        assert!(self.room_for(ty).is_some_and(|room| len <= room));
        let start = self.owner.as_deref().and_then(Allocation::heap).map_or(self.start, |heap| Start::Host(heap.start));
        Buffer { ty, start, len, owner: self.owner, borrow: PhantomData }
    }

    /// Replaces the charge that lasts as long as its memory, in whichever slice. Shared or borrowed memory is left alone.
    pub fn set_charge(&mut self, charge: Option<Charge>) {
        if let Some(owner) = self.owner.as_mut().and_then(Arc::get_mut) {
            owner.charge = charge;
        }
    }
}

impl fmt::Debug for Buffer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries((0..self.len).map(|index| self.get(index))).finish()
    }
}
