#[path = "../../../examples/density/spade.rs"]
mod spade;

use crate::check::check;
use flatwork::{PArray, Result, compile};
use spade::{Cell, downsample, neighborhoods};

fn cells(n: usize) -> Vec<Cell> {
    let mut rng = fastrand::Rng::with_seed(3);
    Vec::from_iter((0..n).map(|_| (f32::from(rng.u8(..20)), f32::from(rng.u8(..20)))))
}

#[test]
fn neighbourhoods_are_those_of_a_double_loop() {
    let (some, all) = (&cells(90)[40..], cells(60));
    let within = |(a, b): Cell, radius| move |&(c, d): &Cell| (a - c).abs() + (b - d).abs() <= radius;
    let expected = Vec::from_iter(some.iter().map(|&cell| {
        (all.iter().copied().filter(|other| within(cell, 4.0)(other)).count(), all.iter().position(within(cell, 1.0)))
    }));
    assert!(expected.iter().any(|(_, first)| first.is_none()));
    let expected = expected.into_iter().map(|(count, first)| (count, first.map(|at| at as u32))).collect();
    check((some, &all, 4.0, 1.0), |(some, all, radius, alike)| neighborhoods(some, all, radius, alike), expected);
}

#[test]
fn finding_and_counting_are_one_traversal_in_linear_memory() -> Result<()> {
    let program = compile(neighborhoods)?;
    for n in [200, 2000] {
        let all = PArray::from(cells(n));
        let (_, cost) = program.measure((&all, &all, 4.0, 1.0))?;
        assert_eq!((cost.kernels, cost.elements as usize), (1, n * n + n));
        assert!(cost.peak_bytes <= 16 * n, "{cost:?}");
    }
    Ok(())
}

#[test]
fn thinning_keeps_the_lonely_and_about_the_target_of_a_crowd() -> Result<()> {
    let kept = compile(downsample)?.run(([vec![3; 3], vec![10_000; 10_000]].concat(), 100, 1))?.to_vec();
    assert_eq!(kept[..3], [true; 3]);
    assert!((70..130).contains(&kept[3..].iter().filter(|&&kept| kept).count()));
    Ok(())
}
