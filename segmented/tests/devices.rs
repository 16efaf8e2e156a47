//! Buffers on a device, with a mock that logs its downloads.

use flatwork_segmented::{
    Buffer, Column, DeviceMemory, Error, ErrorKind, PArray, Primitive, Result, ScalarType, Segments,
};
use std::sync::{Arc, Mutex};

/// The size of each download.
type Log = Arc<Mutex<Vec<usize>>>;

struct Mock {
    /// A device that is lost has none.
    bytes: Option<Vec<u8>>,
    log: Log,
}

impl DeviceMemory for Mock {
    fn download(&self, offset: usize, out: &mut [u8]) -> Result<()> {
        let bytes = self.bytes.as_ref().ok_or_else(|| Error::new(ErrorKind::Device, "the device is lost"))?;
        self.log.lock().unwrap().push(out.len());
        out.copy_from_slice(&bytes[offset..][..out.len()]);
        Ok(())
    }
}

fn on_device<T: Primitive>(values: impl IntoIterator<Item = T>, log: &Log) -> Buffer<'static> {
    let values = Buffer::from(values.into_iter().collect::<Vec<_>>());
    Buffer::on_device(T::TYPE, values.len(), Mock { bytes: Some(values.bytes().to_vec()), log: log.clone() })
}

fn downloads(log: &Log) -> Vec<usize> {
    std::mem::take(&mut log.lock().unwrap())
}

fn lost() -> PArray<u32> {
    PArray::from_column(Column::Scalars(Buffer::on_device(
        ScalarType::U32,
        3,
        Mock { bytes: None, log: Log::default() },
    )))
}

#[test]
fn all_slices_and_threads_share_one_download() {
    let log = Log::default();
    let buffer = on_device(0..1000u32, &log);
    let part = buffer.slice(10..20).slice(2..5).into_owned().unwrap();
    assert_eq!((part.len(), part.is_on_host(), downloads(&log)), (3, false, vec![]));
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| assert_eq!(part.as_slice::<u32>(), [12, 13, 14])))
    });
    assert_eq!((buffer.as_slice::<u32>()[999], buffer.get(7), downloads(&log)), (999, 7u32.into(), vec![4000]));
    assert_eq!(part.into_vec::<u32>(), [12, 13, 14]);
}

#[test]
fn the_last_owner_gives_its_download_away() {
    let buffer = on_device([-1i64, 2], &Log::default()).unsigned();
    let address = buffer.as_slice::<u64>().as_ptr();
    let values = buffer.into_vec::<u64>();
    assert_eq!((values.as_ptr(), values), (address, vec![u64::MAX, 2]));
}

#[test]
fn scalars_come_alone_until_the_whole_would_be_cheaper() {
    let log = Log::default();
    let buffer = on_device(0..1000u64, &log).slice(1..1000);
    assert_eq!((buffer.get(41), downloads(&log)), (42u64.into(), vec![8]));
    assert!((0..999).all(|index| buffer.get(index).bits() == index as u64 + 1));
    assert_eq!(downloads(&log), [vec![8; 15], vec![8000]].concat());
}

#[test]
fn rows_are_counted_and_sliced_without_their_offsets() -> Result<()> {
    let log = Log::default();
    // SAFETY: the offsets rise from 0 to 300.
    let segments = unsafe { Segments::from_offsets_unchecked(on_device((0..=100u32).map(|row| 3 * row), &log), 300) };
    let rows = PArray::<Vec<u64>>::from_column(Column::rows(segments, Column::Scalars(on_device(0..300u64, &log))));
    assert_eq!((rows.len(), rows.slice(..).concat().len(), downloads(&log)), (100, 300, vec![]));
    let (part, row) = (rows.slice(10..12), rows.get(0).unwrap());
    assert_eq!((part.concat().len(), row.len(), downloads(&log)), (6, 3, vec![4, 4, 4]));
    part.fetch()?;
    assert_eq!(downloads(&log), [404, 2400]);
    assert_eq!((part.to_vec(), downloads(&log)), (vec![vec![30, 31, 32], vec![33, 34, 35]], vec![]));
    Ok(())
}

#[test]
fn buffers_of_two_allocations_are_not_the_same() {
    let [a, b] = [(); 2].map(|()| on_device([1u8, 2], &Log::default()));
    assert!(a.is_same(&a.slice(0..2)) && !a.is_same(&b) && !a.slice(0..1).is_same(&a.slice(1..2)));
}

#[test]
fn junk_on_the_device_is_a_valid_bool() {
    let buffer = Buffer::on_device(ScalarType::Bool, 2, Mock { bytes: Some(vec![0x7f, 0x80]), log: Log::default() });
    assert_eq!(buffer.bytes(), [1, 0]);
}

#[test]
fn only_a_sole_owner_may_write_and_it_forgets_its_copies() -> Result<()> {
    let log = Log::default();
    let mut remote = on_device([1u32, 2], &log);
    remote.fetch()?;
    remote.device_copy().unwrap().get_or_init(|| Box::new(()));
    // SAFETY: nothing is written.
    assert!(unsafe { remote.bytes_mut() }.is_none() && remote.room_for(ScalarType::U32).is_none());
    assert!(!remote.clone().claim_for_device() && remote.is_on_host());
    assert!(remote.claim_for_device() && !remote.is_on_host() && remote.device_copy().unwrap().get().is_none());

    let mut local = Buffer::from(vec![1u32, 2]);
    local.device_copy().unwrap().get_or_init(|| Box::new(()));
    // SAFETY: nothing is written.
    assert!(!local.claim_for_device() && unsafe { local.bytes_mut() }.is_some());
    assert!(local.device_copy().unwrap().get().is_none());
    Ok(())
}

#[test]
fn fetching_returns_the_error_of_a_lost_device() {
    assert_eq!(lost().fetch().err().map(|error| error.kind()), Some(ErrorKind::Device));
    assert_eq!(lost().slice(1..1).into_vec(), []);
}

#[test]
#[should_panic(expected = "`fetch` returns this error): the device is lost")]
fn reading_from_a_lost_device_panics() {
    lost().as_slice();
}
