use crate::address;
use flatwork::exchange::*;
use flatwork::linalg::{AsMatrix, Matrix, Sparse};
use flatwork::{ErrorKind, compile, prelude::*};
use ndarray::{Array, Array2, array, s};
use sprs::{CsMat, CsMatI};

fn times<X: AsMatrix<f64>>(a: &X, v: &[f64]) -> Vec<f64> {
    compile(|a: X::Staged, v: Arr<f64>| a.times(v)).unwrap().run((&a.as_matrix().unwrap(), v)).unwrap().to_vec()
}

#[test]
fn an_ndarray_in_any_order_gives_its_rows() {
    let a = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_eq!(address(from_ndarray(a.slice(s![1.., ..])).unwrap().column()), a.row(1).as_ptr().cast());
    assert_eq!(from_ndarray(a.t()).unwrap().to_vec(), [[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]);
    assert_eq!(from_ndarray(a.slice(s![..;-1, 1])).unwrap().to_vec(), [5.0, 2.0]);
    assert_eq!(times(&a.t(), &[10.0, 1.0]), [14.0, 25.0, 36.0]);
    assert_eq!(times(&Array2::zeros((2, 0)), &[]), [0.0; 2]);
    let huge = ndarray::aview0(&1.0);
    assert_eq!(from_ndarray(huge.broadcast((1 << 30, 1 << 30)).unwrap()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn an_ndarray_keeps_its_shape_there_and_back() {
    for shape in [(2, 3, 4), (0, 3, 4), (2, 0, 4), (2, 3, 0)] {
        let a = Array::from_shape_fn(shape, |(i, j, k)| 100 * i + 10 * j + k);
        let ours = from_ndarray(&a).unwrap().to_array().unwrap();
        assert_eq!(view_as_ndarray(&ours).unwrap(), a);
        assert_eq!(into_ndarray(ours).unwrap(), a);
    }
    let ours = PArray::from([vec![1, 2], vec![3, 4]]);
    let start = address(ours.column());
    assert_eq!(into_ndarray(ours).unwrap().as_ptr().cast(), start);
    assert_eq!(into_ndarray(PArray::from([vec![1], vec![]])).unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn an_sprs_matrix_of_any_kind_gives_its_rows() {
    let a = CsMatI::<f64, i32, u32>::new((3, 2), vec![0, 1, 3, 4], vec![1, 0, 1, 0], vec![1.0, 2.0, 3.0, 4.0]);
    let (v, wide): (_, CsMat<f64>) = ([10.0, 1.0], a.to_other_types());
    assert_eq!([times(&a, &v), times(&a.to_csc(), &v), times(&wide, &v)], [[1.0, 23.0, 40.0]; 3]);
    assert_eq!(times(&a.slice_outer(1..), &v), [23.0, 40.0]);
    assert_eq!(address(from_sprs(a.slice_outer(1..)).unwrap().rows.column()), a.data()[1..].as_ptr().cast());
    assert_eq!(CsMat::<f64>::zero((1, 1 << 33)).as_matrix().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_matrix_moves_into_sprs_and_is_merged_if_it_must_be() {
    let matrix = |rows: [Vec<(u32, f64)>; 2]| Sparse { rows: rows.into(), columns: 3 };
    let a = matrix([vec![(0, 1.0), (2, 2.0)], vec![(1, 3.0)]]);
    let (indices, values) = (address(a.rows.concat().unzip().0.column()), address(a.rows.column()));
    let a: CsMatI<f64, u32> = into_sprs(a).unwrap();
    assert_eq!((a.indices().as_ptr().cast(), a.data().as_ptr().cast()), (indices, values));
    let untidy = matrix([vec![(2, 5.0), (0, 1.0), (2, -3.0)], vec![(1, 3.0)]]);
    assert_eq!(into_sprs::<f64, u32, u32>(untidy).unwrap(), a);
    assert_eq!(into_sprs::<f64, u32, u32>(matrix([vec![(3, 1.0)], vec![]])).unwrap_err().kind(), ErrorKind::Shape);
}
