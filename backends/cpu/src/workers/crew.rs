//! Helpers: threads of a rayon pool that stay awake from one job to the next.
//!
//! Waking a thread takes tens of microseconds, which is longer than many kernels. So a helper that runs out of tasks
//! watches for the next job a while before it goes back to its pool. The thread that posts a job starts on it at once,
//! and waits only for tasks that others have begun: never for a helper that is still waking, or busy with other work.

use flatwork_host::Interrupt;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long a helper waits for another job. Going to sleep and being woken costs about as much.
const LINGER: Duration = Duration::from_micros(100);
/// How long an idle thread spins before it offers its core to others.
const SPIN: Duration = Duration::from_micros(20);

thread_local! {
    /// The crew that this thread helps, or else its own.
    static CURRENT: RefCell<Arc<Crew>> = RefCell::default();
}

#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Crew {
    /// Oldest first. A task may post a job of its own.
    jobs: Mutex<SmallVec<[Arc<Job>; 2]>>,
    /// The number of jobs so far, which idle threads watch.
    posted: AtomicUsize,
    /// Those that are awake, or have been sent for.
    helpers: AtomicUsize,
    last_wanted: Mutex<Option<Instant>>,
}

struct Job {
    number: usize,
    /// The tasks that nobody has taken, in a run for each thread. A thread thus meets the same data in every round.
    runs: SmallVec<[Run; 2]>,
    task: Box<dyn Fn(usize) + Send + Sync>,
}

#[repr(align(64))]
struct Run {
    next: AtomicUsize,
    end: usize,
}

impl Job {
    fn is_open(&self) -> bool {
        self.runs.iter().any(|run| run.next.load(Relaxed) < run.end)
    }

    /// Takes the tasks of the run at `seat`, and then what is left of the others.
    fn work(&self, seat: usize) {
        let (before, after) = self.runs.split_at(seat % self.runs.len());
        for run in after.iter().chain(before) {
            while let Ok(index) = run.next.try_update(Relaxed, Relaxed, |next| (next < run.end).then_some(next + 1)) {
                (self.task)(index);
            }
        }
    }
}

impl Crew {
    pub fn current() -> Arc<Self> {
        CURRENT.with_borrow(Arc::clone)
    }

    /// Whether a helper is awake, or would have been if the last caller of this had sent for one.
    pub fn is_in_demand(&self) -> bool {
        self.helpers.load(Relaxed) > 0
            || locked(&self.last_wanted).replace(Instant::now()).is_some_and(|last| last.elapsed() < LINGER)
    }

    /// Has `spawn` start helpers until there are `wanted`.
    pub fn hire(self: &Arc<Self>, wanted: usize, spawn: impl Fn(Box<dyn FnOnce() + Send>)) {
        while let Ok(hired) = self.helpers.try_update(Relaxed, Relaxed, |hired| (hired < wanted).then_some(hired + 1)) {
            let crew = self.clone();
            spawn(Box::new(move || {
                let own = CURRENT.replace(crew.clone());
                crew.serve(hired + 1);
                crew.helpers.fetch_sub(1, Relaxed);
                CURRENT.set(own);
            }));
        }
    }

    /// Calls `task`, which must not panic, on every number in `runs`.
    pub fn run(&self, runs: impl Iterator<Item = Range<usize>>, task: &(impl Fn(usize) + Sync)) {
        scope_lock::lock_scope(|scope| {
            let runs = runs.map(|run| Run { next: run.start.into(), end: run.end }).collect();
            let task = Box::new(scope.fn_(task));
            let job = Arc::new(Job { number: self.posted.load(Relaxed), runs, task });
            locked(&self.jobs).push(job.clone());
            self.posted.fetch_add(1, Release);

            job.work(0);
            locked(&self.jobs).retain(|other| !Arc::ptr_eq(other, &job));
            // An older job might keep this thread long after its own is done.
            let (oldest, mut seen) = (job.number + 1, job.number + 1);
            let is_done = || Arc::strong_count(&job) == 1;
            let mut idle = Idle::default();
            while !is_done() {
                if self.help(0, oldest, &mut seen) {
                    idle = Idle::default();
                } else if idle.pause() > 10 * LINGER {
                    Interrupt::attend();
                    std::thread::sleep(LINGER);
                }
            }
        });
    }

    fn serve(&self, seat: usize) {
        let (mut idle, mut seen) = (Idle::default(), 0);
        loop {
            if self.help(seat, 0, &mut seen) {
                idle = Idle::default();
                continue;
            }
            match idle.pause() {
                waited if waited > LINGER => return,
                waited if waited > SPIN => _ = rayon::yield_now(),
                _ => {}
            }
        }
    }

    /// Works on the open jobs from the number `oldest` on, if any has been posted since there were `seen`.
    fn help(&self, seat: usize, oldest: usize, seen: &mut usize) -> bool {
        let posted = self.posted.load(Acquire);
        if std::mem::replace(seen, posted) == posted {
            return false;
        }
        loop {
            let jobs = locked(&self.jobs);
            let mut open = jobs.iter().rev().filter(|job| job.number >= oldest && job.is_open());
            let (newest, is_last) = (open.next().cloned(), open.next().is_none());
            drop(jobs);
            newest.inspect(|job| job.work(seat));
            if is_last {
                return true;
            }
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A spell of waiting.
#[derive(Default)]
struct Idle {
    pauses: u32,
    since: Option<Instant>,
}

impl Idle {
    /// Waits a moment. Now and then it looks at the clock and tells how long the spell has been; otherwise zero.
    fn pause(&mut self) -> Duration {
        std::hint::spin_loop();
        self.pauses = self.pauses.wrapping_add(1);
        if !self.pauses.is_multiple_of(128) {
            return Duration::ZERO;
        }
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        if waited > SPIN {
            std::thread::yield_now();
        }
        waited
    }
}
