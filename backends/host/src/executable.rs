//! A program with its cache of plans, and of each back end's code for them.

use crate::walk::{Host, Script};
use crate::{Backend, Cost, Machine};
use flatwork_lifting::plan::Plan;
use flatwork_lifting::{Layout, nested};
use flatwork_segmented::{Buffer, ErrorKind, Result, Value};
use std::any::Any;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

/// A simplified program, which is planned on its first run with each layout of inputs.
pub struct Executable {
    program: nested::Program,
    constants: usize,
    plans: Cache<Arc<Plan>>,
    /// Each is the [`Compiled`] of some back end.
    code: Cache<Box<dyn Any + Send + Sync>>,
}

type Compiled<B> = (Script, <B as Backend>::Code, <B as Backend>::Variant);

#[derive(Clone, PartialEq)]
struct Key {
    layout: Layout,
    merge_axes: bool,
}

/// Few programs meet more than one layout, so a search is faster than a hash. Readers write nothing, and so any number of
/// threads can call one program.
struct Cache<V>(OnceLock<Box<(Key, V, Cache<V>)>>);

impl<V> Cache<V> {
    /// What `pick` takes from the first entry for `key` that it accepts.
    fn find<'c, T>(&'c self, key: &Key, pick: impl Fn(&'c V) -> Option<T>) -> Option<T> {
        let entries = std::iter::successors(self.0.get(), |entry| entry.2.0.get());
        entries.filter(|entry| entry.0 == *key).find_map(|entry| pick(&entry.1))
    }

    /// Threads that miss together add an entry each, so that none waits while another compiles.
    fn add(&self, key: Key, value: V) -> &V {
        let (mut end, mut new) = (self, Some(Box::new((key, value, Self(OnceLock::new())))));
        loop {
            let entry = end.0.get_or_init(|| new.take().expect("it is added once"));
            if new.is_none() {
                return &entry.1;
            }
            end = &entry.2;
        }
    }
}

impl Executable {
    /// Takes the output of `simplify`.
    pub fn new(program: nested::Program) -> Self {
        Self { program, constants: 0, plans: Cache(OnceLock::new()), code: Cache(OnceLock::new()) }
    }

    /// Promises that the last `constants` inputs are the same in every run, so that what follows from them can be kept.
    pub fn with_constants(self, constants: usize) -> Self {
        Self { constants, ..self }
    }

    /// The simplified program.
    pub fn program(&self) -> &nested::Program {
        &self.program
    }

    /// The plan for inputs laid out like these.
    pub fn plan(&self, inputs: &[Value]) -> Arc<Plan> {
        self.plan_for(&Key { layout: Layout::of(inputs, self.constants), merge_axes: true })
    }

    /// Runs it. The back end may take memory from `spare`, the buffers that the caller has given up, and from owned inputs.
    pub fn run<'i, 'v: 'i, B: Backend>(
        &self,
        backend: &B,
        inputs: impl Into<Cow<'i, [Value<'v>]>>,
        spare: &mut Vec<Buffer<'static>>,
    ) -> Result<Value<'static>> {
        self.execute(backend, inputs.into(), spare, false).map(|(result, _)| result)
    }

    /// Runs it, and counts what it does.
    pub fn measure<'i, 'v: 'i, B: Backend>(
        &self,
        backend: &B,
        inputs: impl Into<Cow<'i, [Value<'v>]>>,
    ) -> Result<(Value<'static>, Cost)> {
        self.execute(backend, inputs.into(), &mut Vec::new(), true)
    }

    fn execute<B: Backend>(
        &self,
        backend: &B,
        inputs: Cow<[Value]>,
        spare: &mut Vec<Buffer<'static>>,
        is_measured: bool,
    ) -> Result<(Value<'static>, Cost)> {
        let (script, code, _) = self.compiled(backend, &inputs, true)?;
        let mut host = Host::new(backend.start(code, spare)?, script, code);
        if is_measured {
            host.machine.measure();
        }
        if !script.plan.flat.merges_axes || script.scatters_into_input {
            return host.run(inputs);
        }
        // On merged axes, an error's row has an index too many or too few. The plan without them names it as the user would.
        host.run(Cow::Borrowed(&inputs)).map_err(|error| {
            let rerun = || {
                let (script, code, _) = self.compiled(backend, &inputs, false).ok()?;
                Host::new(backend.start(code, spare).ok()?, script, code).run(Cow::Borrowed(&inputs)).err()
            };
            let may_differ =
                !error.row().is_empty() || matches!(error.kind(), ErrorKind::OutOfBounds | ErrorKind::Shape);
            let renamed = (may_differ && error.kind() != ErrorKind::Limit).then(rerun).flatten();
            renamed.filter(|renamed| renamed.kind() != ErrorKind::Limit).unwrap_or(error)
        })
    }

    fn plan_for(&self, key: &Key) -> Arc<Plan> {
        let plan = || self.plans.add(key.clone(), Arc::new(Plan::new(&self.program, &key.layout, key.merge_axes)));
        self.plans.find(key, Some).unwrap_or_else(plan).clone()
    }

    fn compiled<B: Backend>(&self, backend: &B, inputs: &[Value], merge_axes: bool) -> Result<&Compiled<B>> {
        let (key, variant) = (Key { layout: Layout::of(inputs, self.constants), merge_axes }, backend.variant());
        let known = self.code.find(&key, |any| any.downcast_ref::<Compiled<B>>().filter(|code| code.2 == variant));
        if let Some(compiled) = known {
            return Ok(compiled);
        }
        let code = backend.compile(self.plan_for(&key))?;
        let compiled = Box::new((Script::new(B::plan(&code).clone()), code, variant));
        Ok(self.code.add(key, compiled).downcast_ref().expect("it has the type that it was made with"))
    }
}
