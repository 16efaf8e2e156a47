//! A program with its cache of plans, and of each back end's code for them.

use crate::walk::{Host, Script};
use crate::{Backend, Cost};
use flatwork_lifting::plan::Plan;
use flatwork_lifting::{Layout, nested};
use flatwork_segmented::{Buffer, ErrorKind, Result, Value};
use std::any::Any;
use std::borrow::Cow;
use std::sync::{Arc, PoisonError, RwLock};

/// A simplified program, which is planned on its first run with each layout of inputs.
pub struct Executable {
    program: nested::Program,
    constants: usize,
    plans: Cache<Key, Arc<Plan>>,
    /// Each is the [`Compiled`] of some back end.
    code: Cache<Key, Arc<dyn Any + Send + Sync>>,
}

type Compiled<B> = (Script, <B as Backend>::Code, <B as Backend>::Variant);

#[derive(Clone, PartialEq)]
struct Key {
    layout: Layout,
    merge_axes: bool,
}

/// Few programs meet more than one layout, so a search is faster than a hash.
struct Cache<K, V>(RwLock<Vec<(K, V)>>);

impl<K: PartialEq, V> Cache<K, V> {
    /// What `pick` takes from the first entry for `key` that it accepts.
    fn find<T>(&self, key: &K, pick: impl Fn(&V) -> Option<T>) -> Option<T> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        entries.iter().filter(|(known, _)| known == key).find_map(|(_, value)| pick(value))
    }

    /// Threads that miss together add an entry each, so that none holds the lock while it compiles.
    fn add(&self, key: K, value: V) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).push((key, value));
    }
}

impl Executable {
    /// Takes the output of `simplify`.
    pub fn new(program: nested::Program) -> Self {
        Self { program, constants: 0, plans: Cache(RwLock::default()), code: Cache(RwLock::default()) }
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
    pub fn run<B: Backend>(
        &self,
        backend: &B,
        inputs: Cow<[Value]>,
        spare: &mut Vec<Buffer<'static>>,
    ) -> Result<(Value<'static>, Cost)> {
        let compiled = self.compiled(backend, &inputs, true)?;
        let (script, code, _) = &*compiled;
        let host = Host::new(backend.start(code, spare)?, script, code);
        if !script.plan.flat.merges_axes || script.scatters_into_input {
            return host.run(inputs);
        }
        // On merged axes, an error's row has an index too many or too few. The plan without them names it as the user would.
        host.run(Cow::Borrowed(&inputs)).map_err(|error| {
            let rerun = || {
                let (script, code, _) = &*self.compiled(backend, &inputs, false).ok()?;
                Host::new(backend.start(code, spare).ok()?, script, code).run(Cow::Borrowed(&inputs)).err()
            };
            let may_differ = !error.row().is_empty() || error.kind() == ErrorKind::OutOfBounds;
            let renamed = (may_differ && error.kind() != ErrorKind::Limit).then(rerun).flatten();
            renamed.filter(|renamed| renamed.kind() != ErrorKind::Limit).unwrap_or(error)
        })
    }

    fn plan_for(&self, key: &Key) -> Arc<Plan> {
        self.plans.find(key, |plan| Some(plan.clone())).unwrap_or_else(|| {
            let plan = Arc::new(Plan::new(&self.program, &key.layout, key.merge_axes));
            self.plans.add(key.clone(), plan.clone());
            plan
        })
    }

    fn compiled<B: Backend>(&self, backend: &B, inputs: &[Value], merge_axes: bool) -> Result<Arc<Compiled<B>>> {
        let (key, variant) = (Key { layout: Layout::of(inputs, self.constants), merge_axes }, backend.variant());
        let pick = |any: &Arc<dyn Any + Send + Sync>| {
            any.clone().downcast::<Compiled<B>>().ok().filter(|compiled| compiled.2 == variant)
        };
        if let Some(compiled) = self.code.find(&key, pick) {
            return Ok(compiled);
        }
        let code = backend.compile(self.plan_for(&key))?;
        let compiled = Arc::new((Script::new(B::plan(&code).clone()), code, variant));
        self.code.add(key, compiled.clone());
        Ok(compiled)
    }
}
