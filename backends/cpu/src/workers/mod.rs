//! Shares numbered tasks among rayon's threads and the caller.

mod crew;

use crew::Crew;
use flatwork_segmented::{Error, ErrorKind, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;
use std::convert::Infallible;
use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// A job of fewer tasks than this is over before a sleeping thread could join it.
const WORTH_WAKING: usize = 8;

/// `0..len`, in `count` ranges of equal length.
#[derive(Clone, Copy)]
pub(crate) struct Parts {
    pub count: usize,
    pub len: usize,
}

impl Parts {
    pub fn range(self, part: usize) -> Range<usize> {
        let start = |part: usize| (part as u128 * self.len as u128 / self.count as u128) as usize;
        start(part)..start(part + 1)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Workers {
    /// The pool that the caller runs in, or the global one.
    Current,
    /// Only the caller.
    Alone,
    Own(Result<Arc<Pool>>),
}

pub(crate) struct Pool {
    threads: ThreadPool,
    crew: Arc<Crew>,
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.threads.fmt(f)
    }
}

impl Workers {
    pub fn own(threads: usize) -> Self {
        if threads == 1 {
            return Self::Alone;
        }
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("flatwork-{index}")).build();
        Self::Own(
            pool.map(|threads| Arc::new(Pool { threads, crew: Arc::default() }))
                .map_err(|cause| Error::new(ErrorKind::Device, format!("cannot start {threads} threads: {cause}"))),
        )
    }

    pub fn check(&self) -> Result<()> {
        if let Self::Own(Err(error)) = self { Err(error.clone()) } else { Ok(()) }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Current => rayon::current_num_threads(),
            Self::Own(Ok(pool)) => pool.threads.current_num_threads(),
            Self::Alone | Self::Own(Err(_)) => 1,
        }
    }

    /// The workers for a job of so many short tasks. One that would be over before a thread could wake is left to the
    /// caller, unless such jobs keep coming.
    #[inline]
    pub fn for_job(&self, tasks: usize) -> &Self {
        if (2..WORTH_WAKING).contains(&tasks) && !self.crew().is_in_demand() { &Self::Alone } else { self }
    }

    fn crew(&self) -> Arc<Crew> {
        if let Self::Own(Ok(pool)) = self { pool.crew.clone() } else { Crew::current() }
    }

    /// The results of `task` on `0..tasks`.
    pub fn map<T: Send>(&self, tasks: usize, task: impl Fn(usize) -> T + Sync) -> SmallVec<[T; 1]> {
        let Ok(results) = self.try_map(tasks, |index| Ok::<_, Infallible>(task(index)));
        results
    }

    /// The results of `task` on `0..tasks`, or the error of the first that fails, whichever threads ran them.
    pub fn try_map<T: Send, E: Send>(
        &self,
        tasks: usize,
        task: impl Fn(usize) -> Result<T, E> + Sync,
    ) -> Result<SmallVec<[T; 1]>, E> {
        if tasks == 1 {
            return task(0).map(|result| [result].into());
        }
        let runs = Parts { count: self.count().min(tasks), len: tasks };
        if runs.count <= 1 {
            return (0..tasks).map(task).collect();
        }
        let crew = self.crew();
        crew.hire(runs.count - 1, |helper| match self {
            Self::Own(Ok(pool)) => pool.threads.spawn(helper),
            _ => rayon::spawn(helper),
        });
        let outcomes: SmallVec<[_; 4]> = (0..tasks).map(|_| Mutex::new(None)).collect();
        let first_failure = AtomicUsize::new(tasks);
        crew.run((0..runs.count).map(|run| runs.range(run)), &|index| {
            if index < first_failure.load(Ordering::Relaxed) {
                let outcome = catch_unwind(AssertUnwindSafe(|| task(index)));
                if !matches!(outcome, Ok(Ok(_))) {
                    first_failure.fetch_min(index, Ordering::Relaxed);
                }
                *outcomes[index].lock().unwrap_or_else(PoisonError::into_inner) = Some(outcome);
            }
        });
        let outcomes = outcomes.into_iter().map_while(|slot| slot.into_inner().unwrap_or_else(PoisonError::into_inner));
        outcomes.map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn jobs_within_jobs_give_their_results_in_order() {
        for workers in [Workers::Current, Workers::own(1), Workers::own(5)] {
            let sums = workers.map(200, |i| workers.map(i, |j| j).iter().sum::<usize>());
            assert!(sums.into_iter().eq((0..200).map(|i| (0..i).sum())));
        }
    }

    #[test]
    fn the_lowest_failure_is_the_one_reported() {
        let outcome = Workers::own(4).try_map(1000, |i| if i % 250 == 249 || i == 250 { Err(i) } else { Ok(()) });
        assert_eq!(outcome, Err(249));
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller() {
        let (workers, both, caller) = (Workers::own(2), Barrier::new(2), std::thread::current().id());
        let task = |_| {
            both.wait();
            assert_eq!(std::thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| workers.map(2, task))).is_err());
        assert_eq!(workers.map(3, |i| i)[..], [0, 1, 2]);
    }

    #[test]
    fn a_job_does_not_wait_for_a_pool_that_is_busy() {
        let (pool, finished) = (ThreadPoolBuilder::new().num_threads(2).build().unwrap(), Barrier::new(2));
        pool.broadcast(|thread| {
            if thread.index() == 0 {
                assert_eq!(Workers::Current.map(3, |i| i)[..], [0, 1, 2]);
            }
            finished.wait();
        });
    }
}
