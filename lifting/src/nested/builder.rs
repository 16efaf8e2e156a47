//! Records a nested program. Every front end, and every pass that rewrites one, goes through it.

use super::{Args, Node, NodeId, Op, Program, Region, RegionId, prune::unmark, typing::result_type};
use crate::{Id, Site, Table, fault::name};
use flatwork_segmented::{Error, ErrorKind, Result, ScalarValue, Type};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::ops::Range;

/// How deeply regions may nest. The passes recurse once per level.
pub(crate) const MAX_DEPTH: usize = 64;
/// How deeply operators may nest. Simplifying may copy each twice, and put it three regions deeper.
const MAX_OPERATOR_DEPTH: usize = 8;

/// Builds a [`Program`] node by node, checking types and sharing equal nodes.
///
/// Its methods take `&self`, so that the closure that fills a region can call it again. They never fail: the first
/// mistake is kept, a placeholder stands in for the result, and [`Builder::finish`] reports it.
pub struct Builder {
    state: RefCell<State>,
    site: Cell<Site>,
    max_depth: usize,
}

struct State {
    program: Program,
    current: RegionId,
    depth: usize,
    is_open: Table<RegionId, bool>,
    /// How deeply operators nest in each region.
    operator_depth: Table<RegionId, usize>,
    known: FxHashMap<(Op, Args), NodeId>,
    /// The nodes that were made in case they would be needed, in order.
    drafts: Vec<Range<usize>>,
    mistake: Option<Error>,
}

impl Default for Builder {
    #[track_caller]
    fn default() -> Self {
        let mut program = Program::default();
        let current = program.regions.push(Region::inside(RegionId::ROOT));
        let (is_open, operator_depth) = (program.regions.map(|_| true), program.regions.map(|_| 0));
        let (known, drafts) = Default::default();
        let state = State { program, current, depth: 0, is_open, operator_depth, known, drafts, mistake: None };
        let site = Cell::new(std::panic::Location::caller().into());
        Self { state: RefCell::new(state), site, max_depth: MAX_DEPTH }
    }
}

impl Region {
    fn inside(parent: RegionId) -> Self {
        Self { parent, params: Default::default(), nodes: Vec::new(), result: NodeId(0) }
    }
}

impl Builder {
    /// A builder with room for the regions that simplifying adds.
    pub(crate) fn for_rewriting() -> Self {
        Self { max_depth: MAX_DEPTH + 4 * MAX_OPERATOR_DEPTH, ..Self::default() }
    }

    /// Names the user's line for the nodes that follow.
    pub fn set_site(&self, site: impl Into<Site>) {
        self.site.set(site.into());
    }

    /// Adds an input to the program, after those that it has.
    pub fn input(&self, ty: Type) -> NodeId {
        let index = {
            let inputs = &mut self.state.borrow_mut().program.inputs;
            inputs.push(ty);
            inputs.len() - 1
        };
        self.apply(Op::Input(index as u32), &[])
    }

    /// A scalar.
    pub fn literal(&self, value: impl Into<ScalarValue>) -> NodeId {
        self.apply(Op::Literal(value.into()), &[])
    }

    /// Applies an operation that has no regions.
    pub fn apply(&self, op: Op, args: &[NodeId]) -> NodeId {
        self.apply_with(op, args, &[])
    }

    /// Applies an operation to operands and to regions just made by [`Builder::region`], each of which it alone owns.
    pub fn apply_with(&self, op: Op, args: &[NodeId], regions: &[RegionId]) -> NodeId {
        let added = self.state.borrow_mut().add(op, args, regions, self.site.get());
        added.unwrap_or_else(|mistake| self.fail(mistake))
    }

    /// Records a region: `body` gets its parameters and gives its result.
    pub fn region(&self, params: &[Type], body: impl FnOnce(&[NodeId]) -> NodeId) -> RegionId {
        let site = self.site.get();
        let (region, params) = self.state.borrow_mut().open(params, site);
        let result = if self.state.borrow().depth > self.max_depth {
            self.fail(Error::new(ErrorKind::Limit, format!("maps, branches and loops nest more than {MAX_DEPTH} deep")))
        } else {
            body(&params)
        };
        self.site.set(site);
        self.close(region, result);
        region
    }

    /// The type of a node.
    pub fn ty(&self, node: NodeId) -> Type {
        self.state.borrow().program.nodes[node].ty.clone()
    }

    /// Looks at the program so far. `look` must not call the builder.
    pub fn inspect<R>(&self, look: impl FnOnce(&Program) -> R) -> R {
        look(&self.state.borrow().program)
    }

    /// Records a mistake at the current site, unless there is an earlier one, and gives a placeholder of unit type.
    pub fn fail(&self, mistake: Error) -> NodeId {
        self.state.borrow_mut().mistake.get_or_insert(mistake.at(self.site.get()));
        self.apply(Op::Tuple, &[])
    }

    /// The first mistake, for a front end that reports it at once.
    pub fn mistake(&self) -> Option<Error> {
        self.state.borrow().mistake.clone()
    }

    /// The program that returns `result`, or the first mistake.
    pub fn finish(self, result: NodeId) -> Result<Program> {
        self.close(RegionId::ROOT, result);
        let State { program, drafts, mistake, .. } = self.state.into_inner();
        let is_draft = |node: NodeId| {
            let nearest = drafts.get(drafts.partition_point(|draft| draft.end <= node.index()));
            nearest.is_some_and(|draft| draft.contains(&node.index()))
        };
        let is_plain = drafts.is_empty() && !program.nodes.iter().any(|(_, node)| matches!(node.op, Op::Mark(_)));
        match mistake {
            Some(mistake) => Err(mistake),
            None if is_plain => Ok(program),
            None => Ok(unmark(program, |node| !is_draft(node))),
        }
    }

    /// Runs `f`. Of the nodes that it makes, the finished program has only those that something else uses.
    pub fn draft<R>(&self, f: impl FnOnce() -> R) -> R {
        let (site, start) = (self.site(), self.inspect(|program| program.nodes.len()));
        let result = f();
        self.set_site(site);
        let State { program, drafts, .. } = &mut *self.state.borrow_mut();
        drafts.truncate(drafts.partition_point(|draft| draft.start < start));
        drafts.extend(Some(start..program.nodes.len()).filter(|draft| !draft.is_empty()));
        result
    }

    /// Runs `f` in `region`, which is the open one or one around it.
    pub(crate) fn outside<R>(&self, region: RegionId, f: impl FnOnce() -> R) -> R {
        let mut left = Vec::new();
        while let state = &mut *self.state.borrow_mut()
            && ![region, RegionId::ROOT].contains(&state.current)
        {
            left.push(state.current);
            state.leave();
        }
        let result = f();
        left.into_iter().rev().for_each(|region| self.state.borrow_mut().enter(region));
        result
    }

    pub(crate) fn site(&self) -> Site {
        self.site.get()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.state.borrow().mistake.is_some()
    }

    /// Whether the next node may use `node`.
    pub(crate) fn is_visible(&self, node: NodeId) -> bool {
        self.state.borrow().is_visible(node)
    }

    /// A copy of a node.
    pub(crate) fn node(&self, id: NodeId) -> Node {
        self.state.borrow().program.nodes[id].clone()
    }

    /// The node that a region returns.
    pub(crate) fn result(&self, region: RegionId) -> NodeId {
        self.state.borrow().program.regions[region].result
    }

    /// One of a region's parameters.
    pub(crate) fn param(&self, region: RegionId, index: usize) -> NodeId {
        self.state.borrow().program.regions[region].params[index]
    }

    fn close(&self, region: RegionId, result: NodeId) {
        let visible = self.state.borrow().check_visible(&[result]);
        let result = visible.map_or_else(|mistake| self.fail(mistake), |()| result);
        let state = &mut *self.state.borrow_mut();
        // A closure that panicked has left its own region open.
        state.current = region;
        state.program.regions[region].result = result;
        state.leave();
    }
}

impl State {
    fn enter(&mut self, region: RegionId) {
        (self.is_open[region], self.current, self.depth) = (true, region, self.depth + 1);
    }

    fn leave(&mut self) {
        self.is_open[self.current] = false;
        (self.current, self.depth) = (self.program.regions[self.current].parent, self.depth.saturating_sub(1));
    }

    fn is_visible(&self, node: NodeId) -> bool {
        self.is_open[self.program.nodes[node].home]
    }

    fn check_visible(&self, nodes: &[NodeId]) -> Result<()> {
        match nodes.iter().find(|&&node| !self.is_visible(node)) {
            Some(&node) => {
                let made = self.program.nodes[node].site;
                Err(Error::new(ErrorKind::Staging, format!("a value made at {made} is used outside its closure")))
            }
            None => Ok(()),
        }
    }

    fn open(&mut self, params: &[Type], site: Site) -> (RegionId, Args) {
        let home = self.program.regions.push(Region::inside(self.current));
        self.is_open.push(true);
        self.operator_depth.push(0);
        self.enter(home);
        let param = |ty: &Type| Node {
            op: Op::Param,
            args: Args::new(),
            regions: Default::default(),
            ty: ty.clone(),
            home,
            site,
        };
        let params: Args = params.iter().map(|ty| self.program.nodes.push(param(ty))).collect();
        self.program.regions[home].params = params[..].into();
        (home, params)
    }

    fn add(&mut self, op: Op, args: &[NodeId], regions: &[RegionId], site: Site) -> Result<NodeId> {
        self.check_visible(args)?;
        let key = regions.is_empty().then(|| (op, Args::from(args)));
        if let Some(&node) = key.as_ref().and_then(|key| self.known.get(key)).filter(|&&node| self.is_visible(node)) {
            return Ok(node);
        }
        let ty = result_type(&self.program, op, args, regions).ok_or_else(|| {
            let types = Type::tuple(args.iter().map(|&arg| self.program.nodes[arg].ty.clone()));
            Error::new(ErrorKind::Staging, format!("{} cannot be applied to {types}", name(op)))
        })?;
        let home = if matches!(op, Op::Input(_) | Op::Literal(_)) { RegionId::ROOT } else { self.current };
        let inside = regions.iter().map(|&region| self.operator_depth[region]).max().unwrap_or(0);
        self.operator_depth[home] = self.operator_depth[home].max(inside + usize::from(op.has_operator()));
        if op.has_operator() && inside >= MAX_OPERATOR_DEPTH {
            let message = format!("the operators of reductions and scans nest more than {MAX_OPERATOR_DEPTH} deep");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let node = self.program.nodes.push(Node { op, args: args.into(), regions: regions.into(), ty, home, site });
        self.program.regions[home].nodes.push(node);
        self.known.extend(key.map(|key| (key, node)));
        Ok(node)
    }
}
