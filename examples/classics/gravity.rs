//! Barnes and Hut's n-body forces, in the plane.

use flatwork::prelude::*;

/// A position, and a positive mass.
pub type Body = (f64, f64, f64);

/// Some bodies as one, the side of a square that holds them, and how far on in the tree each of its children is.
type Cell = (Body, f64, Vec<usize>);

/// Keeps the force finite between bodies that touch.
const SOFTENING: f64 = 1e-3;

/// The acceleration of each body. A cell counts as one body where it looks narrower than `angle`.
pub fn barnes_hut(bodies: Arr<Body>, angle: Exp<f64>) -> Arr<(f64, f64)> {
    let tree = quadtree(bodies);
    bodies.map(|(x, y, _)| {
        fix(0usize, |pull, cell| -> Of<(f64, f64)> {
            let ((cx, cy, mass), side, children) = tree.at(cell);
            let (dx, dy) = (cx - x, cy - y);
            let distance = (dx * dx + dy * dy + SOFTENING * SOFTENING).sqrt();
            let strength = mass / (distance * distance * distance);
            let look_inside = || {
                let (ax, ay) = children.map(|offset| pull(cell + offset)).unzip();
                (ax.sum(), ay.sum())
            };
            cond(children.is_empty() | side.lt(angle * distance), || (strength * dx, strength * dy), look_inside)
        })
    })
}

/// The cells, each before its descendants.
fn quadtree(bodies: Arr<Body>) -> Arr<Cell> {
    fix(bodies, |quadtree, bodies| {
        let (xs, ys, masses) = bodies.unzip();
        let whole = (xs.dot(masses) / masses.sum(), ys.dot(masses) / masses.sum(), masses.sum());
        let side = (xs.max() - xs.min()).max(ys.max() - ys.min());
        let half = |at: Exp<f64>, all: Arr<f64>| (at - all.min()).gt(side / 2.0).cast::<u8>();
        let quadrants = || bodies.group_by(4, |(x, y, _)| half(x, xs) + 2 * half(y, ys));
        let subtrees = cond(side.gt(0.0), quadrants, empty).filter(|quadrant| !quadrant.is_empty()).map(quadtree);
        array([(whole, side, subtrees.map(Arr::len).prefix_sum() + 1)]).append(subtrees.concat())
    })
}

/// The same accelerations in plain Rust, exactly.
pub fn all_pairs(bodies: &[Body]) -> Vec<(f64, f64)> {
    let accelerate = |&(x, y, _): &Body| {
        bodies.iter().fold((0.0, 0.0), |(ax, ay), &(ox, oy, mass)| {
            let strength = mass * ((ox - x).powi(2) + (oy - y).powi(2) + SOFTENING.powi(2)).powf(-1.5);
            (ax + strength * (ox - x), ay + strength * (oy - y))
        })
    };
    bodies.iter().map(accelerate).collect()
}

/// The sum of the errors' lengths, as a share of the sum of the exact lengths.
pub fn relative_error(actual: &[(f64, f64)], exact: &[(f64, f64)]) -> f64 {
    assert_eq!(actual.len(), exact.len());
    let error: f64 = actual.iter().zip(exact).map(|(a, e)| (a.0 - e.0).hypot(a.1 - e.1)).sum();
    error / exact.iter().map(|e| e.0.hypot(e.1)).sum::<f64>()
}
