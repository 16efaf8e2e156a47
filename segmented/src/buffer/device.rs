//! Buffers that live on a device, and come to the host only when it reads them.

use super::allocation::{Allocation, Home};
use super::{Buffer, Start};
use crate::{Result, ScalarType};
use std::any::Any;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A download of this many bytes takes about as long as the wait for a single scalar.
const BYTES_PER_PEEK: usize = 64 << 10;
/// So many scalars may be read one by one from a buffer of any size.
const FREE_PEEKS: usize = 16;

/// A back end's memory on a device.
pub trait DeviceMemory: Any + Send + Sync {
    /// Fills `out` with the bytes from `offset` on, once all that the device was asked to write there is written.
    fn download(&self, offset: usize, out: &mut [u8]) -> Result<()>;
}

/// Scalars on a device, and their copy on the host once there is one.
pub(super) struct Remote {
    memory: Box<dyn DeviceMemory>,
    ty: ScalarType,
    len: usize,
    fetched: OnceLock<Buffer<'static>>,
    /// Held during the download, so that threads which read at the same time share one.
    fetching: Mutex<()>,
    peeks: AtomicUsize,
}

impl Remote {
    fn size(&self) -> usize {
        self.len * self.ty.width()
    }

    fn fetch(&self) -> Result<&Buffer<'static>> {
        if let Some(fetched) = self.fetched.get() {
            return Ok(fetched);
        }
        let _alone = self.fetching.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(fetched) = self.fetched.get() {
            return Ok(fetched);
        }
        let mut copy = Buffer::zeroed(self.ty, self.len)?;
        // SAFETY: the copy is read only after its `bool`s have been made 0 or 1.
        let bytes = unsafe { copy.bytes_mut() }.expect("nothing shares a new buffer");
        self.memory.download(0, bytes)?;
        if self.ty == ScalarType::Bool {
            bytes.iter_mut().for_each(|byte| *byte &= 1);
        }
        Ok(self.fetched.get_or_init(|| copy))
    }
}

impl<'a> Buffer<'a> {
    /// The `len` scalars at the start of `memory`. They take no memory on the host until it reads them.
    ///
    /// # Panics
    /// If they would be more than 2^64 bytes.
    pub fn on_device(ty: ScalarType, len: usize, memory: impl DeviceMemory) -> Self {
        assert!(len.checked_mul(ty.width()).is_some(), "no memory holds {len} elements of {ty}");
        let (memory, fetched, fetching) = (Box::new(memory), OnceLock::new(), Mutex::new(()));
        let remote = Box::new(Remote { memory, ty, len, fetched, fetching, peeks: AtomicUsize::new(0) });
        Self {
            ty,
            start: Start::Device(0),
            len,
            owner: Some(Allocation::new(Home::Device(remote))),
            borrow: PhantomData,
        }
    }

    #[inline]
    fn remote(&self) -> Option<&Remote> {
        let Start::Device(_) = self.start else { return None };
        if let Home::Device(remote) = &self.owner.as_deref()?.home { Some(remote) } else { None }
    }

    /// The memory that it lives in, if that is a device's and of type `M`.
    pub fn device_memory<M: DeviceMemory>(&self) -> Option<&M> {
        (&*self.remote()?.memory as &dyn Any).downcast_ref()
    }

    /// Whether the host can read it without asking a device.
    #[inline]
    pub fn is_on_host(&self) -> bool {
        self.remote().is_none_or(|remote| remote.fetched.get().is_some())
    }

    /// Brings it to the host, with the rest of its allocation, unless it is there. The device keeps it too.
    #[inline]
    pub fn fetch(&self) -> Result<()> {
        self.remote().filter(|_| self.len > 0).map_or(Ok(()), |remote| remote.fetch().map(drop))
    }

    /// Whether it lives on a device and nothing shares it. If so it forgets its copies, and the device may write to it.
    pub fn claim_for_device(&mut self) -> bool {
        let Some(Allocation { home: Home::Device(remote), device_copy, .. }) =
            self.owner.as_mut().and_then(Arc::get_mut)
        else {
            return false;
        };
        (remote.fetched, remote.peeks, *device_copy) = Default::default();
        true
    }

    /// The number of bytes of its allocation that come before it. Borrowed memory is its own allocation.
    pub fn offset_in_allocation(&self) -> usize {
        match (self.start, self.owner.as_deref().and_then(Allocation::heap)) {
            (Start::Device(offset), _) => offset,
            (Start::Host(start), Some(heap)) => start.addr().get() - heap.start.addr().get(),
            (Start::Host(_), None) => 0,
        }
    }

    /// The bytes of its whole allocation, on the host.
    pub fn allocation(&self) -> Result<&[u8]> {
        Ok(match self.owner.as_deref().map(|owner| &owner.home) {
            // SAFETY: these bytes are initialised, and they are written only through `&mut` access to the one owner.
            Some(Home::Host(heap)) => unsafe { std::slice::from_raw_parts(heap.start.as_ptr(), heap.initialized) },
            Some(Home::Device(remote)) => remote.fetch()?.bytes(),
            None => self.bytes(),
        })
    }

    /// Where a back end may keep its copies of the allocation, and what it derives from it, until that is written.
    /// Borrowed memory has no such place.
    pub fn device_copy(&self) -> Option<&OnceLock<Box<dyn Any + Send + Sync>>> {
        self.owner.as_deref().map(|owner| &owner.device_copy)
    }

    #[cold]
    pub(super) fn fetched_pointer(&self, offset: usize) -> NonNull<u8> {
        if self.len == 0 {
            return Self::empty(self.ty).pointer();
        }
        NonNull::from(&or_panic(self.allocation())[offset..]).cast()
    }

    /// Reads a few bytes of the allocation. Once such reads have cost as much as a download, it makes the download.
    #[cold]
    pub(super) fn peek(&self, offset: usize, out: &mut [u8]) -> Result<()> {
        let remote = self.remote().expect("the buffer is on a device");
        let is_rare = || remote.peeks.fetch_add(1, Ordering::Relaxed) < FREE_PEEKS + remote.size() / BYTES_PER_PEEK;
        if !self.is_on_host() && is_rare() {
            return remote.memory.download(offset, out);
        }
        out.copy_from_slice(&remote.fetch()?.bytes()[offset..][..out.len()]);
        Ok(())
    }

    /// The same scalars, with no hold on a device.
    pub(super) fn into_host(self) -> Self {
        let Some(remote) = self.remote().filter(|_| self.len > 0) else { return self };
        let first = self.offset_in_allocation() / self.ty.width();
        Buffer { ty: self.ty, ..or_panic(remote.fetch()).slice(first..first + self.len) }
    }
}

/// For a read that has no way to return an error.
#[inline]
pub(crate) fn or_panic<T>(read: Result<T>) -> T {
    read.unwrap_or_else(|error| panic!("an array cannot be read from its device (`fetch` returns this error): {error}"))
}
