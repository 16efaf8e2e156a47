//! The programs of a fit whose loop is on the host, each compiled when it is first needed.

use crate::{Arg, Backend, HostOf, OfArg, Program, Result, Staged, compile};
use rustc_hash::FxHashMap;
use std::any::{Any, TypeId};
use std::panic::Location;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// On fewer numbers than this, compiling would be much of the work.
const SMALL: usize = 1 << 20;

/// By the address of the function that each was compiled from, and its signature.
type Programs = Mutex<FxHashMap<(usize, TypeId), Arc<dyn Any + Send + Sync>>>;

pub(crate) struct Steps<'a> {
    pub backend: &'a dyn Backend,
    programs: Arc<Programs>,
    /// The user's line, which a shared program cannot know.
    caller: &'static Location<'static>,
}

impl<'a> Steps<'a> {
    /// For work on about so many numbers. Small jobs share their programs for the life of the process. Large ones have
    /// their own, since a program holds on to its temporaries.
    #[track_caller]
    pub fn new(backend: &'a dyn Backend, numbers: usize) -> Self {
        static SHARED: LazyLock<Arc<Programs>> = LazyLock::new(Arc::default);
        let programs = if numbers < SMALL { SHARED.clone() } else { Arc::default() };
        Self { backend, programs, caller: Location::caller() }
    }

    /// As [`eval_on`](crate::eval_on), but `step` can capture nothing, and so needs compiling only once.
    pub fn run<A: Arg, R: Staged>(&self, args: A, step: fn(OfArg<A>) -> R) -> Result<HostOf<R::Element>> {
        let programs = || self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (step as usize, TypeId::of::<Program<A::Element, R::Element>>());
        let known = programs().get(&key).cloned();
        let program = match known {
            Some(program) => program,
            None => {
                let compiled = Arc::new(compile::<fn(OfArg<A>) -> R, _>(step)?);
                programs().entry(key).or_insert(compiled).clone()
            }
        };
        let program: &Program<A::Element, R::Element> = program.downcast_ref().expect("the key has its type");
        program.run_on(self.backend, args).map_err(|error| error.at(self.caller))
    }
}
