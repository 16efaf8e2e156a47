//! The program that this thread is staging.
//!
//! Handles are `Copy` and operators take no context, so the builder lives in a thread-local. A handle carries the id of
//! its recording, which is how one from another `compile` is caught. With no recording, operations do nothing and
//! give handles that belong to none.

use crate::{Error, ErrorKind, IntoStaged, Result, Staged};
use flatwork_lifting::nested::{self, Builder, NodeId};
use flatwork_lifting::{Id, Site};
use flatwork_segmented::{ScalarValue, Type, Value};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{ops::Deref, panic::Location, rc::Rc};

thread_local! {
    static CURRENT: RefCell<Option<Rc<Recording>>> = const { RefCell::new(None) };
}

struct Recording {
    id: u64,
    builder: Builder,
    constants: RefCell<Vec<Value<'static>>>,
    /// The user's line for the latest operation.
    site: Cell<Site>,
    /// Operations begun and not finished. Any that is left at the end was cut short by a panic.
    unfinished: Cell<usize>,
}

/// A value of one recording, without its static type.
#[derive(Clone, Copy)]
pub struct Node {
    recording: u64,
    id: NodeId,
}

/// One operation being staged: the builder, and the ways between its ids and typed handles.
pub struct Stage {
    recording: Rc<Recording>,
    site: Site,
}

/// Stages `f` on parameters of type `params`. Gives the program and the data of its `constant`s.
///
/// The program's inputs are the parameters, a field each if they are a tuple, and then the constants.
#[track_caller]
pub(crate) fn record(params: Type, f: &dyn Fn(Node) -> Node) -> Result<(nested::Program, Vec<Value<'static>>)> {
    record_at(Location::caller().into(), params, f)
}

/// [`record`], for a call that was made at `site`.
pub(crate) fn record_at(
    site: Site,
    params: Type,
    f: &dyn Fn(Node) -> Node,
) -> Result<(nested::Program, Vec<Value<'static>>)> {
    /// Puts back the enclosing recording, after a panic too.
    struct Enclosing(Option<Rc<Recording>>);

    impl Drop for Enclosing {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let recording = Rc::new(Recording {
        id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
        builder: Builder::default(),
        constants: RefCell::default(),
        site: Cell::new(site),
        unfinished: Cell::new(0),
    });
    let s = Stage { recording, site };
    let result = {
        let _enclosing = Enclosing(CURRENT.replace(Some(s.recording.clone())));
        let params = match params.fields() {
            Some(fields) => s.tuple(&fields.iter().map(|field| s.input(field.clone())).collect::<Vec<_>>()),
            None => s.input(params),
        };
        s.resolve(f(s.node(params)))
    };
    let recording = Rc::into_inner(s.recording).expect("no operation outlives its recording");
    if recording.unfinished.get() > 0 {
        return Err(Error::new(ErrorKind::Staging, "a closure panicked while it was being staged").at(site));
    }
    Ok((recording.builder.finish(result)?, recording.constants.into_inner()))
}

/// Stages one operation at the caller's line, and gives the handle of its result.
#[track_caller]
pub(crate) fn stage<S: Staged>(operation: impl FnOnce(&Stage) -> NodeId) -> S {
    S::from_node(stage_for(Location::caller(), operation))
}

/// Stages one operation for a call that was made at `site`.
pub(crate) fn stage_for(site: &'static Location<'static>, operation: impl FnOnce(&Stage) -> NodeId) -> Node {
    stage_at(users_line(site), operation)
}

/// With no `site`, the operation is part of the latest one.
pub fn stage_at(site: Option<Site>, operation: impl FnOnce(&Stage) -> NodeId) -> Node {
    Stage::begin(site).map_or(Node { recording: 0, id: NodeId::new(0) }, |s| s.end(operation(&s)))
}

/// The line, unless it is in one of our libraries, or in the standard library, which is what calls a method passed by
/// name, as in `rows.map(Arr::sum)`.
fn users_line(site: &'static Location<'static>) -> Option<Site> {
    fn call<T>(f: impl Fn() -> T) -> T {
        f()
    }
    const LIBRARIES: [&str; 5] = ["approximate", "graph", "learn", "linalg", "nn"];
    let file = site.file();
    let ours = file.strip_prefix(file!().trim_end_matches("recording.rs"));
    let in_library = ours.is_some_and(|path| LIBRARIES.iter().any(|library| path.starts_with(library)));
    (!in_library && file != call(Location::caller).file()).then_some(site.into())
}

impl Node {
    pub(crate) fn literal(value: ScalarValue) -> Self {
        stage_at(None, |s| s.literal(value))
    }

    pub(crate) fn tuple(fields: &[Self]) -> Self {
        stage_at(None, |s| s.tuple(&s.resolve_all(fields)))
    }

    pub(crate) fn variant(sum: &Type, tag: usize, fields: Self) -> Self {
        stage_at(None, |s| s.variant(sum, tag, s.resolve(fields)))
    }

    pub(crate) fn field(self, index: usize) -> Self {
        stage_at(None, |s| s.field(s.resolve(self), index))
    }
}

impl Stage {
    fn begin(site: Option<Site>) -> Option<Self> {
        let recording = CURRENT.with_borrow(Clone::clone)?;
        recording.unfinished.update(|count| count + 1);
        let site = match (site, recording.site.get()) {
            // Whatever Rust a user of another language calls is a library to them.
            (None, latest) | (Some(Site::Rust(_)), latest @ Site::Foreign(_)) => latest,
            (Some(site), _) => site,
        };
        let stage = Self { site, recording };
        stage.resume();
        Some(stage)
    }

    fn end(&self, result: NodeId) -> Node {
        self.recording.unfinished.update(|count| count - 1);
        self.node(result)
    }

    /// Makes this operation's line the current one, as it must be again after the user's closure has run.
    fn resume(&self) {
        self.recording.site.set(self.site);
        self.set_site(self.site);
    }

    /// The handle for one of the builder's ids, without a static type.
    pub fn node(&self, id: NodeId) -> Node {
        Node { recording: self.recording.id, id }
    }

    /// Undoes [`node`](Self::node). A handle of another recording is a mistake.
    pub fn resolve(&self, node: Node) -> NodeId {
        self.resume();
        if node.recording == self.recording.id {
            return node.id;
        }
        self.fail(Error::new(ErrorKind::Staging, "a handle made outside this `compile` is used in it"))
    }

    pub(crate) fn resolve_all(&self, nodes: &[Node]) -> Vec<NodeId> {
        nodes.iter().map(|&node| self.resolve(node)).collect()
    }

    /// The builder's id for an operand.
    pub(crate) fn id(&self, operand: impl IntoStaged) -> NodeId {
        self.resolve(operand.node())
    }

    /// The handle for one of the builder's ids.
    pub(crate) fn handle<S: Staged>(&self, id: NodeId) -> S {
        S::from_node(self.node(id))
    }

    /// A closure of no parameters, as the builder takes it.
    pub(crate) fn thunk<U: IntoStaged>(&self, f: impl Fn() -> U) -> impl Fn() -> NodeId {
        move || self.id(f())
    }

    /// A closure of one parameter, as the builder takes it.
    pub(crate) fn function<S: Staged, U: IntoStaged>(&self, f: impl Fn(S) -> U) -> impl Fn(NodeId) -> NodeId {
        move |x| self.id(f(self.handle(x)))
    }

    /// A closure of two parameters, as the builder takes it.
    pub(crate) fn operator<A: Staged, B: Staged, U: IntoStaged>(
        &self,
        f: impl Fn(A, B) -> U,
    ) -> impl Fn(NodeId, NodeId) -> NodeId {
        move |a, b| self.id(f(self.handle(a), self.handle(b)))
    }

    /// Adds an input whose data the program keeps.
    pub fn constant(&self, ty: Type, data: Value) -> NodeId {
        match owned(data) {
            Ok(data) => self.recording.constants.borrow_mut().push(data),
            Err(error) => return self.fail(error),
        }
        self.input(ty)
    }
}

impl Deref for Stage {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.recording.builder
    }
}

/// A value that borrows nothing: what is owned is shared, and what is borrowed is copied.
pub fn owned(value: Value) -> Result<Value<'static>> {
    Ok(match value {
        Value::Scalar(scalar) => Value::Scalar(scalar),
        Value::Tuple(fields) => Value::Tuple(fields.into_iter().map(owned).collect::<Result<_>>()?),
        Value::Array(column) => Value::Array(column.to_owned()?),
    })
}
