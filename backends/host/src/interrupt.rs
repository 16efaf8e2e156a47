//! Stops a run when its caller says so.
//!
//! Only the calling thread is asked, since that is where Python handles signals. It raises a flag that the others see.

use flatwork_segmented::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const BETWEEN_QUESTIONS: Duration = Duration::from_millis(100);
/// Reading the clock takes a tenth as long as the quickest tile.
const POLLS_PER_CLOCK: u32 = 16;

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
    static POLLS: Cell<u32> = const { Cell::new(0) };
}

struct Watch {
    should_stop: Box<dyn FnMut() -> bool>,
    stopped: Arc<AtomicBool>,
    asked: Option<Instant>,
}

/// Calls `run`. The programs that it runs on this thread call `should_stop` on this thread, about ten times a second,
/// and fail with [`ErrorKind::Interrupted`] once that has said yes.
///
/// A sort, a scatter, a matrix product or a kernel on a GPU that has begun is finished first. The reference back end
/// never asks.
pub fn interruptible<R>(should_stop: impl FnMut() -> bool + 'static, run: impl FnOnce() -> R) -> R {
    /// Puts back the enclosing watch, after a panic too.
    struct Enclosing(Option<Watch>);

    impl Drop for Enclosing {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }

    let watch = Watch { should_stop: Box::new(should_stop), stopped: Arc::default(), asked: None };
    let _enclosing = Enclosing(WATCH.replace(Some(watch)));
    run()
}

/// What the threads of one run look at to learn that it is to stop.
pub struct Interrupt(Option<Arc<AtomicBool>>);

impl Interrupt {
    /// That of a run which starts on this thread.
    pub fn current() -> Self {
        let watch = WATCH.take();
        let stopped = watch.as_ref().map(|watch| watch.stopped.clone());
        WATCH.set(watch);
        Self(stopped)
    }

    /// Fails if the run is to stop. Outside [`interruptible`] it costs one branch.
    #[inline]
    pub fn poll(&self) -> Result<()> {
        self.0.as_deref().map_or(Ok(()), poll)
    }

    /// Asks whether to stop, if this thread is the one to ask and it is time. For a thread that waits for others.
    pub fn attend() {
        // It is taken out, since `should_stop` may run a program too.
        let Some(mut watch) = WATCH.take() else { return };
        if watch.asked.get_or_insert_with(Instant::now).elapsed() > BETWEEN_QUESTIONS && !watch.stopped.load(Relaxed) {
            watch.stopped.store((watch.should_stop)(), Relaxed);
            watch.asked = Some(Instant::now());
        }
        WATCH.set(Some(watch));
    }
}

fn poll(stopped: &AtomicBool) -> Result<()> {
    if POLLS.replace(POLLS.get().wrapping_add(1)).is_multiple_of(POLLS_PER_CLOCK) {
        Interrupt::attend();
    }
    if stopped.load(Relaxed) { Err(Error::new(ErrorKind::Interrupted, "the run was interrupted")) } else { Ok(()) }
}
