//! Tabu search for a maximum cut (Glover 1989): always make the best move, even downhill, but undo none for a while.

use flatwork::prelude::*;

/// For each node, its neighbours and the weights of its edges. Each edge is there in both directions, and none is a loop.
pub type Weighted = Arr<Vec<(u32, f64)>>;

#[derive(Clone, Element)]
pub struct Search {
    seed: u64,
    /// 1 or -1, for each node.
    sides: PArray<f64>,
    /// What moving each node to the other side would add to the cut.
    gains: PArray<f64>,
    /// The first step in which each node may move again.
    free_at: PArray<u32>,
    pub cut: f64,
    pub best_cut: f64,
    pub best_sides: PArray<f64>,
}

/// The weight of the edges whose ends are on different sides.
pub fn cut(g: Weighted, sides: Arr<f64>) -> Exp<f64> {
    g.zip(sides).map(|(edges, own)| edges.filter(|(v, _)| sides.at(v).lt(own)).unzip().1.sum()).sum()
}

impl SearchExp {
    /// From random sides.
    pub fn start(g: Weighted, seed: Exp<u64>) -> Self {
        let sides = g.indices().map(|u| select(random::<f32>(seed, u).lt(0.5), 1.0, -1.0));
        let gains = g.zip(sides).map(|(edges, own)| own * edges.map(|(v, weight)| weight * sides.at(v)).sum());
        let cut = cut(g, sides);
        Self { seed: hash(seed), sides, gains, free_at: repeat(0, g.len()), cut, best_cut: cut, best_sides: sides }
    }

    /// Moves the free node that gains most. A node that would break the record is always free.
    pub fn step(self, g: Weighted, now: Exp<u32>) -> Self {
        let is_free = |gain: Exp<f64>, free_at: Exp<u32>| free_at.le(now) | (self.cut + gain).gt(self.best_cut);
        let offers = self.gains.zip(self.free_at).map(|(gain, free_at)| select(is_free(gain, free_at), gain, f64::MIN));
        let u = offers.argmax().unwrap();
        let (side, gain) = (self.sides.at(u), self.gains.at(u));

        let changes = g.at(u).map(|(v, weight)| (v, -2.0 * weight * side * self.sides.at(v)));
        let gains = with(self.gains, u, -gain) + changes.scatter_add(g.len());
        // A tenure of random length breaks cycles.
        let tenure = 1 + (random::<f32>(self.seed, now) * (g.len().cast::<f32>() / 5.0 + 3.0)).cast::<u32>();
        let (sides, free_at, cut) =
            (with(self.sides, u, -side), with(self.free_at, u, now + 1 + tenure), self.cut + gain);
        let (best_cut, best_sides) = select(cut.gt(self.best_cut), (cut, sides), (self.best_cut, self.best_sides));
        Self { seed: self.seed, sides, gains, free_at, cut, best_cut, best_sides }
    }
}

/// Takes the steps from `first` until `end` in every search at once.
pub fn advance(g: Weighted, searches: Arr<Search>, first: Exp<u32>, end: Exp<u32>) -> Arr<Search> {
    range_by(first, end, 1).fold(searches, |searches, now| searches.map(|search| search.step(g, now)))
}

/// `xs`, with `new` at the position `at`.
fn with<T: Scalar>(xs: Arr<T>, at: Exp<usize>, new: Exp<T>) -> Arr<T> {
    xs.enumerate().map(|(i, old)| select(i.eq(at), new, old))
}
