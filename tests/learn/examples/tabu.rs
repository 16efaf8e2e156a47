#[path = "../../../examples/tabu/search.rs"]
mod search;

use flatwork::{PArray, Result, eval, prelude::*};
use search::{SearchExp, advance};

#[test]
fn every_search_finds_the_cut_that_trying_them_all_does() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(9);
    let pairs = (0..12u32).flat_map(|u| (0..u).map(move |v| (u, v)));
    let edges = Vec::from_iter(pairs.map(|(u, v)| (u, v, f64::from(rng.i8(-4..9)))).filter(|edge| edge.2.abs() > 2.0));
    let weigh = |side: &dyn Fn(u32) -> bool| edges.iter().filter(|e| side(e.0) != side(e.1)).map(|e| e.2).sum::<f64>();
    let best = (0..1 << 12).map(|sides| weigh(&|node| sides >> node & 1 == 1)).fold(0.0, f64::max);

    let g = PArray::from_pairs(12, edges.iter().flat_map(|&(u, v, weight)| [(u, (v, weight)), (v, (u, weight))]))?;
    let after = |steps| eval(&g, |g| advance(g, range(6).map(|seed| SearchExp::start(g, seed)), lit(0), lit(steps)));
    assert!(after(0)?.iter().all(|search| search.best_cut < best));
    for search in after(200)?.iter() {
        assert_eq!((search.best_cut, weigh(&|node| search.best_sides.as_slice()[node as usize] > 0.0)), (best, best));
    }
    Ok(())
}
