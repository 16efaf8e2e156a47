//! Stages one operation for Python, in the same recording that the Rust API uses.

use crate::arguments::{Loans, scalar};
use crate::{errors::OrRaise, operations, types::Type};
use flatwork::untyped::{Stage, stage_at};
use flatwork::{Error, ErrorKind, Staged};
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::{ScalarType, Site};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::{prelude::*, types::PyTuple};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

#[pyclass(frozen, module = "flatwork._native")]
pub struct Node(pub flatwork::raw::Node);

/// A line of the user's code. It is never freed, so Python makes one for each line and keeps it.
#[pyclass(frozen, module = "flatwork._native")]
pub struct Line(pub Site);

#[pymethods]
impl Line {
    #[new]
    fn new(file: String, line: u32) -> Self {
        Self(Site::Foreign(Box::leak(Box::new((file, line)))))
    }
}

/// Stages the builder's operation of this `name`. A mistake is raised at once, and so is an exception of a closure.
#[pyfunction]
pub fn stage(line: &Line, name: &str, operands: &Bound<PyTuple>) -> PyResult<Node> {
    let mut outcome = None;
    let node = stage_at(Some(line.0), |stage| {
        let operands = Operands { stage, all: operands, taken: Cell::new(0), raised: RefCell::new(None) };
        let result = operations::apply(name, &operands);
        outcome = Some(operands.raised.take().map_or_else(|| stage.mistake().map_or(Ok(()), Err).or_raise(), Err));
        result
    });
    outcome.unwrap_or_else(|| Err(PyRuntimeError::new_err("no function is being traced"))).map(|()| Node(node))
}

/// The operands of one operation, which it takes in order.
///
/// The builder cannot be left by an exception. So the first is kept, and a placeholder goes on in its place.
pub struct Operands<'a, 'py> {
    pub stage: &'a Stage,
    all: &'a Bound<'py, PyTuple>,
    taken: Cell<usize>,
    raised: RefCell<Option<PyErr>>,
}

impl<'py> Operands<'_, 'py> {
    pub fn raise(&self, exception: PyErr) -> NodeId {
        self.raised.borrow_mut().get_or_insert(exception);
        self.stage.fail(Error::new(ErrorKind::Staging, "tracing cannot go on after an exception"))
    }

    fn next<T>(&self, convert: impl FnOnce(Bound<'py, PyAny>) -> PyResult<T>) -> Option<T> {
        let operand = self.all.get_item(self.taken.replace(self.taken.get() + 1));
        operand.and_then(convert).map_err(|exception| self.raise(exception)).ok()
    }

    fn resolve(&self, node: &Bound<PyAny>) -> PyResult<NodeId> {
        Ok(self.stage.resolve(node.cast::<Node>()?.get().0))
    }

    /// The next operand, as the node that `make` turns it into.
    fn made(&self, make: impl FnOnce(Bound<'py, PyAny>) -> PyResult<NodeId>) -> NodeId {
        self.next(make).unwrap_or_else(|| self.stage.tuple(&[]))
    }

    pub fn node(&self) -> NodeId {
        self.made(|node| self.resolve(&node))
    }

    pub fn nodes(&self) -> Vec<NodeId> {
        self.next(|nodes| nodes.try_iter()?.map(|node| self.resolve(&node?)).collect()).unwrap_or_default()
    }

    /// A node, as a handle of the Rust API. Python has seen to its type.
    pub fn handle<S: Staged>(&self) -> S {
        S::from_node(self.stage.node(self.node()))
    }

    pub fn ty(&self) -> flatwork::raw::Type {
        self.next(|ty| Ok(ty.cast::<Type>()?.get().layout.clone())).unwrap_or(flatwork::raw::Type::BOOL)
    }

    pub fn scalar_type(&self) -> ScalarType {
        self.ty().scalar().unwrap_or(ScalarType::Bool)
    }

    pub fn index(&self) -> usize {
        self.next(|index| index.extract()).unwrap_or(0)
    }

    /// Plans keep their texts for good, so each different one is leaked once.
    pub fn text(&self) -> &'static str {
        static TEXTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let text: String = self.next(|text| text.extract()).unwrap_or_default();
        let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = texts.get(&*text).copied().unwrap_or_else(|| text.leak());
        texts.insert(kept);
        kept
    }

    /// A type, and a number of it.
    pub fn literal(&self) -> NodeId {
        let ty = self.scalar_type();
        self.made(|number| Ok(self.stage.literal(scalar(&number, ty)?)))
    }

    /// A type, and an argument of it.
    pub fn constant(&self) -> NodeId {
        let ty = self.ty();
        self.made(|data| Ok(self.stage.constant(ty.clone(), Loans::new(None).value(&data, &ty)?)))
    }

    /// A closure of any number of nodes.
    pub fn closure(&self) -> impl Fn(&[NodeId]) -> NodeId {
        let function = self.next(Ok);
        move |params| {
            let call = |function: &Bound<'py, PyAny>| {
                self.stage.mistake().map_or(Ok(()), Err).or_raise()?;
                let params = PyTuple::new(function.py(), params.iter().map(|&param| Node(self.stage.node(param))))?;
                self.resolve(&function.call1(params)?)
            };
            let result = function.as_ref().ok_or_else(|| PyTypeError::new_err("a closure is missing")).and_then(call);
            result.unwrap_or_else(|exception| self.raise(exception))
        }
    }

    pub fn thunk(&self) -> impl Fn() -> NodeId {
        let closure = self.closure();
        move || closure(&[])
    }

    pub fn function(&self) -> impl Fn(NodeId) -> NodeId {
        let closure = self.closure();
        move |x| closure(&[x])
    }

    pub fn operator(&self) -> impl Fn(NodeId, NodeId) -> NodeId {
        let closure = self.closure();
        move |a, b| closure(&[a, b])
    }
}
