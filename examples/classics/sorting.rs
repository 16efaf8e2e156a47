//! Hoare's quicksort, and his selection.

use flatwork::prelude::*;

pub fn quicksort<T: Scalar>(xs: Arr<T>) -> Arr<T> {
    fix(xs, |sort, xs| {
        let split = || {
            let pivot = xs.at(xs.len() / 2);
            let (less, rest) = xs.partition(|x| x.lt(pivot));
            let (greater, equal) = rest.partition(|x| x.gt(pivot));
            array([sort(less), equal, sort(greater)]).concat()
        };
        cond(xs.len().le(1), || xs, split)
    })
}

/// What would be at position `k` after a sort.
pub fn kth_smallest<T: Scalar>(xs: Arr<T>, k: Exp<usize>) -> Exp<T> {
    fix((xs, k), |kth, (xs, k)| {
        let pivot = xs.at(xs.len() / 2);
        let (less, greater) = (xs.filter(|x| x.lt(pivot)), xs.filter(|x| x.gt(pivot)));
        let not_greater = xs.len() - greater.len();
        let from_pivot = || cond(k.lt(not_greater), || pivot, || kth((greater, k - not_greater)));
        cond(k.lt(less.len()), || kth((less, k)), from_pivot)
    })
}
