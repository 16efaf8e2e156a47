//! Arrays on the host.

use crate::check::{each, skewed_rows};
use flatwork::ErrorKind::{self, *};
use flatwork::{Element, PArray, PView, Result};
use flatwork_segmented::Column;
use std::{fmt::Debug, ptr};

#[track_caller]
fn refused<T: Debug>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.message()), (kind, message));
}

/// Where each buffer starts, offsets before their elements.
fn addresses(column: &Column) -> Vec<usize> {
    match column {
        Column::Scalars(buffer) => vec![buffer.bytes().as_ptr().addr()],
        Column::Tuples(_, fields) => fields.iter().flat_map(addresses).collect(),
        Column::Rows(rows) => rows
            .0
            .buffer()
            .map(|offsets| offsets.bytes().as_ptr().addr())
            .into_iter()
            .chain(addresses(&rows.1))
            .collect(),
    }
}

#[test]
fn every_element_type_survives_storing_slicing_and_gathering() {
    fn round_trip<T: Element + PartialEq + Debug>(items: [T; 3]) {
        let array = PArray::from(items.clone());
        assert_eq!(array.to_vec(), items);
        assert_eq!(array, items.iter().cloned().collect());
        assert_eq!(array.slice(1..).iter().collect::<Vec<_>>(), items[1..]);
        assert_eq!(array.slice(1..).gather(&[1, 0, 1]).unwrap().to_vec(), [2, 1, 2].map(|i| items[i].clone()));
        assert_eq!(array.slice(..0), PArray::default());
    }
    round_trip([(); 3]);
    round_trip([1usize, 2, 3]);
    round_trip([0u8, 1, 2].map(|i| (i > 0, i, -1i32, 2u32, -3i64, 4u64, f32::from(i), f64::from(i) / 4.0)));
    round_trip([Some(None), None, Some(Some(vec![1u8]))]);
    round_trip([vec![vec![(1, vec![()])]], vec![vec![], vec![(2, vec![]), (3, vec![(); 2])]], vec![]]);
}

#[test]
fn a_vec_of_scalars_goes_in_and_out_with_no_copy() {
    let values = vec![1.0, 2.0];
    let start = values.as_ptr();
    let array = PArray::from(values);
    assert_eq!(array.as_slice().as_ptr(), start);
    let (copied, taken) = (array.clone().into_vec(), array.into_vec());
    assert_ne!(copied.as_ptr(), start);
    assert_eq!(taken.as_ptr(), start);
}

#[test]
fn reshaping_shares_buffers() {
    let (a, b) = (PArray::from([1, 2, 3]), PArray::from([0.5, 1.5, 2.5]));
    let rows = PArray::from_lengths([1, 2], a.zip(&b).unwrap()).unwrap();
    let (first, second) = rows.concat().unzip();
    assert!(ptr::eq(first.as_slice(), a.as_slice()) && ptr::eq(second.as_slice(), b.as_slice()));
    assert_eq!(addresses(rows.concat().unconcat(&rows).unwrap().column()), addresses(rows.column()));
    assert!(ptr::eq(rows.get(1).unwrap().unzip().0.as_slice(), &a.as_slice()[1..]));
    let starts = addresses(rows.column());
    assert_eq!(addresses(rows.slice(1..).column()), [starts[0] + 4, starts[1] + 4, starts[2] + 8]);
    assert_eq!(addresses(rows.offsets::<u32>().unwrap().column()), starts[..1]);
}

#[test]
fn a_view_borrows_compressed_rows() {
    let (offsets, columns, values) = (vec![0i64, 2, 3], vec![0u32, 2, 1], vec![1.0f32, 2.0, 3.0]);
    let matrix = PView::from_offsets(&offsets, PView::from(&columns).zip(&values).unwrap()).unwrap();
    assert_eq!(addresses(matrix.column()), [offsets.as_ptr().addr(), columns.as_ptr().addr(), values.as_ptr().addr()]);
    let owned = matrix.to_array().unwrap();
    drop((offsets, columns, values));
    assert_eq!(owned.to_vec(), [vec![(0, 1.0), (2, 2.0)], vec![(1, 3.0)]]);
}

#[test]
fn offsets_come_back_from_zero() {
    let rows = PArray::from_offsets([2u32, 4, 7], [99, 99, 1, 5, 7, 3, 2, 99]).unwrap();
    assert_eq!((rows.offsets::<u32>().unwrap().to_vec(), rows.concat().len()), (vec![0, 2, 5], 5));
    let regular = PArray::regular(vec![0.0; 300], 100).unwrap();
    assert_eq!(regular.offsets::<i64>().unwrap().to_vec(), [0, 100, 200, 300]);
    refused(regular.offsets::<u8>(), Arithmetic, "the offset 300 does not fit u8");
}

#[test]
fn bad_offsets_name_their_cause() {
    let cut = |offsets: &[i32]| PArray::from_offsets(offsets.to_vec(), [1, 2, 3]);
    refused(cut(&[]), Shape, "there are no offsets: n rows need n + 1");
    refused(cut(&[0, 2, 1, 3]), Shape, "the offsets fall from 2 to 1 at row 1");
    refused(cut(&[-1, 2]), Shape, "the first offset, -1, is negative");
    refused(cut(&[0, 4]), Shape, "the last offset, 4, passes the end of the 3 values");
    refused(PView::from_offsets(&[0, 4], &[1, 2, 3]), Shape, "the last offset, 4, passes the end of the 3 values");
}

#[test]
fn bad_shapes_name_their_cause() {
    let xs = PArray::from([1, 2, 3]);
    refused(xs.zip(&xs.slice(1..)), Shape, "the lengths differ: 3 and 2");
    refused(xs.unconcat(&PArray::from([vec![0]])), Shape, "the rows hold 1 elements, but there are 3");
    refused(xs.gather(&[0, -1]), OutOfBounds, "index -1 is out of bounds for length 3");
    refused(PArray::from_lengths([4, -1], xs.clone()), Shape, "the length of row 1, -1, is negative");
    refused(PArray::from_lengths([2, 2], xs.clone()), Shape, "the rows hold 4 elements, but there are 3");
    refused(PArray::regular(xs.clone(), 2), Shape, "3 values cannot be cut into rows of 2");
    refused(PArray::regular(xs.slice(..0), 0), Shape, "0 values cannot be cut into rows of 0");
    refused(PArray::from_pairs(2, [(2, 0.5)]), OutOfBounds, "row 2 is out of bounds for 2 rows");
}

#[test]
fn absurd_sizes_are_errors() {
    refused(PArray::from_pairs(1 << 50, [(0, 0.5)]), Limit, "not enough memory for 1125899906842624 elements");
    refused(PArray::from_lengths([u64::MAX, 4], [1, 2, 3]), Limit, "the rows hold more than 2^64 elements");
    let units = PArray::regular(vec![(); usize::MAX], 1).unwrap();
    assert_eq!(units.offsets::<u64>().unwrap_err().kind(), Limit);
    assert_eq!(PArray::from([vec![(); usize::MAX]]).gather(&[0, 0]).map(|rows| rows.len()).unwrap_err().kind(), Limit);
}

#[test]
fn from_pairs_keeps_the_order_within_each_row() {
    let rows = each(&skewed_rows(100, 1000), |x| (x, vec![x; x as usize % 3]));
    let by_row: Vec<_> =
        rows.iter().enumerate().flat_map(|(r, row)| row.iter().cloned().map(move |x| (r, x))).collect();
    assert_eq!(PArray::from_pairs(100, by_row).unwrap().to_vec(), rows);
    let by_column =
        (0..200).flat_map(|k| rows.iter().enumerate().filter_map(move |(r, row)| Some((r, row.get(k)?.clone()))));
    assert_eq!(PArray::from_pairs(100, by_column).unwrap().to_vec(), rows);
}

#[test]
fn batches_cover_the_array_once() {
    let xs = PArray::from_fn(5, |i| i);
    assert_eq!(xs.batches(2).map(|batch| batch.to_vec()).collect::<Vec<_>>(), [vec![0, 1], vec![2, 3], vec![4]]);
    assert_eq!(xs.batches(usize::MAX).collect::<Vec<_>>(), std::slice::from_ref(&xs));
    assert_eq!(xs.slice(..0).batches(2).count(), 0);
}
