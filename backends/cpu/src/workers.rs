//! Shares numbered tasks among rayon's threads and the caller.

use flatwork_segmented::{Error, ErrorKind, Result};
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How long the caller spins for its helpers' last tasks. Going to sleep and being woken costs about as much.
const PATIENCE: Duration = Duration::from_micros(100);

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
    Own(Result<Arc<ThreadPool>>),
}

impl Workers {
    pub fn own(threads: usize) -> Self {
        if threads == 1 {
            return Self::Alone;
        }
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("flatwork-{index}")).build();
        Self::Own(
            pool.map(Arc::new)
                .map_err(|cause| Error::new(ErrorKind::Device, format!("cannot start {threads} threads: {cause}"))),
        )
    }

    pub fn check(&self) -> Result<()> {
        if let Self::Own(Err(error)) = self { Err(error.clone()) } else { Ok(()) }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Current => rayon::current_num_threads(),
            Self::Own(Ok(pool)) => pool.current_num_threads(),
            Self::Alone | Self::Own(Err(_)) => 1,
        }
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
        if tasks <= 1 || self.count() == 1 {
            return (0..tasks).map(task).collect();
        }
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::with_capacity(tasks)));
        self.on_all(tasks, &|| {
            let mut done = Vec::new();
            // Tasks are taken in order, so all those before a failure are finished, and none after it need start.
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < tasks
            {
                let result = task(index);
                if result.is_err() {
                    next.store(tasks, Ordering::Relaxed);
                }
                done.push((index, result));
            }
            results.lock().unwrap_or_else(PoisonError::into_inner).append(&mut done);
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs `work` on at most `most` threads. The caller is one: it starts at once, while the others are being woken.
    fn on_all(&self, most: usize, work: &(dyn Fn() + Sync)) {
        let helpers = self.count().min(most) - 1;
        let finished = AtomicUsize::new(0);
        fn body<'s>(scope: &Scope<'s>, helpers: usize, finished: &'s AtomicUsize, work: &'s (dyn Fn() + Sync)) {
            for _ in 0..helpers {
                scope.spawn(move |_| {
                    work();
                    finished.fetch_add(1, Ordering::Release);
                });
            }
            work();
            // A pool's own thread does better than spin: it takes other tasks while it waits.
            let start = Instant::now();
            while rayon::current_thread_index().is_none()
                && finished.load(Ordering::Acquire) < helpers
                && start.elapsed() < PATIENCE
            {
                std::hint::spin_loop();
            }
        }
        match self {
            Self::Own(Ok(pool)) => pool.in_place_scope(|scope| body(scope, helpers, &finished, work)),
            _ => rayon::in_place_scope(|scope| body(scope, helpers, &finished, work)),
        }
    }
}
