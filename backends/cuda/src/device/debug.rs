//! What `FLATWORK_DEBUG` prints. Its value is a list of topics with commas between them.

use super::driver::{Outcome, unavailable};
use super::{Function, Stream};
use cudarc::driver::{result, sys};
use flatwork_segmented::Result;
use std::env;
use std::sync::LazyLock;

pub struct Topics {
    /// The source of each module.
    pub cuda: bool,
    /// The shape and the time of each launch.
    pub times: bool,
}

pub static SHOWS: LazyLock<Topics> = LazyLock::new(|| {
    let topics = env::var("FLATWORK_DEBUG").unwrap_or_default();
    let has = |wanted| topics.split(',').any(|topic| topic == wanted);
    Topics { cuda: has("cuda"), times: has("times") }
});

/// Waits for `launch`, and prints the time between events before and after it.
#[cold]
pub fn time(stream: &Stream, function: &Function, blocks: usize, launch: impl Fn() -> Result<()>) -> Result<()> {
    stream.bind()?;
    let (start, end) = (Event::new()?, Event::new()?);
    start.record(stream)?;
    launch()?;
    end.record(stream)?;
    stream.synchronize()?;
    let microseconds = 1000.0 * end.milliseconds_since(&start)?;
    let Function { name, threads, resident_blocks, registers, local_bytes, .. } = function;
    eprintln!(
        "{microseconds:9.1} µs  {name}: {blocks} blocks of {threads} ({resident_blocks} resident), \
         {registers} registers, {local_bytes} local bytes"
    );
    Ok(())
}

struct Event(sys::CUevent);

impl Event {
    fn new() -> Result<Self> {
        result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).map(Self).or_fail("time a kernel")
    }

    fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the event is alive, and of the stream's context.
        stream.queue(|stream| unsafe { sys::cuEventRecord(self.0, stream) })?.or_fail("time a kernel")
    }

    fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;
        let mut milliseconds = 0.0;
        // SAFETY: this is the function's signature, and both events are alive.
        unsafe {
            // `cudarc` binds only the second version, which drivers before CUDA 12.8 lack.
            let elapsed = sys::culib().get::<Elapsed>(b"cuEventElapsedTime");
            let elapsed = elapsed.map_err(|error| unavailable(error.to_string()))?;
            elapsed(&mut milliseconds, start.0, self.0).or_fail("time a kernel")?;
        }
        Ok(milliseconds)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the event's only owner.
        _ = unsafe { sys::cuEventDestroy_v2(self.0) };
    }
}
