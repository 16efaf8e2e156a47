//! The values that a step may use. Those that nothing uses yet are preferred, so that little of a program is dead.

use super::Generator;
use flatwork_lifting::nested::NodeId;
use flatwork_segmented::Type;

/// Values of larger types are not used again, or types would double with each step.
const MAX_TYPE_SIZE: usize = 16;

#[derive(Default)]
pub(super) struct Scope {
    entries: Vec<Entry>,
    /// Where the entries of the innermost region start.
    local: usize,
}

struct Entry {
    node: NodeId,
    ty: Type,
    /// The entry of the tuple that this is a part of, or else its own.
    whole: usize,
    is_used: bool,
}

impl Scope {
    /// Enters a region, and gives what [`Scope::close`] needs to leave it.
    pub fn open(&mut self) -> usize {
        std::mem::replace(&mut self.local, self.entries.len())
    }

    pub fn close(&mut self, outer: usize) {
        self.entries.truncate(std::mem::replace(&mut self.local, outer));
    }
}

impl Generator<'_> {
    /// Brings a value into scope, and the fields of a tuple too.
    pub(super) fn offer(&self, node: NodeId) {
        let entries = &mut self.scope.borrow_mut().entries;
        let (whole, mut parts) = (entries.len(), vec![node]);
        while let Some(node) = parts.pop() {
            let ty = self.b.ty(node);
            parts.extend((0..ty.fields().map_or(0, <[_]>::len)).map(|index| self.b.field(node, index)));
            entries.push(Entry { node, ty, whole, is_used: false });
        }
    }

    /// A value in scope whose type is `wanted`.
    pub(super) fn find(&self, wanted: impl Fn(&Type) -> bool) -> Option<NodeId> {
        let Scope { entries, local } = &mut *self.scope.borrow_mut();
        let fitting = entries.iter().enumerate().rev().filter(|(_, e)| wanted(&e.ty) && size(&e.ty) <= MAX_TYPE_SIZE);
        let weight = |index, entry: &Entry| if entry.is_used { 1 } else { 5 } * if index < *local { 1 } else { 3 };
        let index = self.dice.weighted(fitting.map(|(index, entry)| (weight(index, entry), index)))?;
        let Entry { node, whole, .. } = entries[index];
        for used in [index, whole] {
            entries[used].is_used = true;
        }
        Some(node)
    }

    /// A result for the innermost region, made of its latest unused values.
    pub(super) fn harvest(&self) -> NodeId {
        let unused: Vec<_> = {
            let Scope { entries, local } = &*self.scope.borrow();
            let wholes = entries.iter().enumerate().skip(*local).filter(|(index, entry)| entry.whole == *index);
            wholes.filter(|(_, entry)| !entry.is_used).map(|(_, entry)| entry.node).rev().collect()
        };
        let most = if self.map_depth.get() == 0 { self.dice.pick(&[1, 3, 6, 6]) } else { self.dice.pick(&[1, 2, 3]) };
        match unused[..unused.len().min(most)] {
            [] => self.anything(),
            [only] => only,
            ref several if self.dice.chance(65) => self.b.tuple(several),
            ref several => {
                let scalars = several.iter().map(|&value| self.summary(value));
                scalars.reduce(|a, b| self.mix(a, b)).expect("there are several")
            }
        }
    }
}

fn size(ty: &Type) -> usize {
    match ty {
        Type::Scalar(_) => 1,
        Type::Tuple(fields) => 1 + fields.iter().map(size).sum::<usize>(),
        Type::Array(element) => 2 + size(element),
    }
}
