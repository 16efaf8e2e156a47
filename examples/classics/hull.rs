//! The convex hull, by quickhull.

use flatwork::prelude::*;

pub type Point = (f64, f64);

/// Twice the signed area of a triangle.
fn cross((ax, ay): Of<Point>, (bx, by): Of<Point>, (px, py): Of<Point>) -> Exp<f64> {
    (bx - ax) * (py - ay) - (by - ay) * (px - ax)
}

/// The hull, clockwise, of two or more distinct points.
pub fn quickhull(points: Arr<Point>) -> Arr<Point> {
    let (left, right) = (points.min(), points.max());
    array([(left, right), (right, left)]).flat_map(|(a, b)| {
        fix((points, a, b), |hull, (points, a, b)| {
            let outside = points.filter(|p| cross(a, b, p).gt(0.0));
            let farthest = outside.max_by_key(|p| (cross(a, b, p), p));
            farthest.map_or(array([a]), |far| array([(outside, a, far), (outside, far, b)]).flat_map(hull))
        })
    })
}

/// The same hull in plain Rust, by Andrew's monotone chain.
pub fn monotone_chain(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut hull = Vec::new();
    for _upper_then_lower in 0..2 {
        let mut chain: Vec<Point> = Vec::new();
        for &p in &points {
            while matches!(chain[..], [.., a, b] if (b.0 - a.0) * (p.1 - a.1) >= (b.1 - a.1) * (p.0 - a.0)) {
                chain.pop();
            }
            chain.push(p);
        }
        chain.pop();
        hull.extend(chain);
        points.reverse();
    }
    hull
}
