use crate::address;
use arrow_array::types::{Float32Type, Int32Type};
use arrow_array::{cast::AsArray, *};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use flatwork::exchange::{from_arrow, to_arrow, to_arrow_as, untyped};
use flatwork::{eval, prelude::*};
use std::{fmt::Debug, sync::Arc};

#[derive(Clone, Debug, PartialEq, Element)]
struct Hit {
    energy: Option<f32>,
    cell: i32,
}

fn lists(lengths: &[usize], values: impl Array + 'static, present: Option<&[bool]>) -> ListArray {
    let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
    ListArray::new(field, offsets, Arc::new(values), present.map(NullBuffer::from))
}

fn records(fields: Vec<(&str, ArrayRef)>, present: Option<&[bool]>) -> StructArray {
    let (fields, columns, _) = StructArray::try_from(fields).unwrap().into_parts();
    StructArray::new(fields, columns, present.map(NullBuffer::from))
}

fn refusal<T: Element + Debug>(array: &dyn Array) -> String {
    from_arrow::<T>(array).unwrap_err().to_string()
}

/// Every slice of the items goes there and back, whichever side slices it.
fn round_trip<T: Element + Debug + PartialEq>(items: Vec<T>) {
    let ours = PArray::from(items.clone());
    let theirs = to_arrow(&ours).unwrap();
    for end in 0..=items.len() {
        for start in 0..=end {
            let exported = to_arrow(&ours.slice(start..end)).unwrap();
            exported.to_data().validate_full().unwrap();
            for array in [exported, theirs.slice(start, end - start)] {
                let view = from_arrow::<T>(&array).unwrap();
                assert_eq!(eval(&view, |xs| xs.reverse().reverse()).unwrap().to_vec(), items[start..end]);
            }
        }
    }
}

#[test]
fn any_slice_goes_there_and_back() {
    #[derive(Clone, Debug, PartialEq, Element)]
    struct Wide(u8, i32, u32, i64, u64, usize, f32, f64, bool, Only);
    #[derive(Clone, Debug, PartialEq, Element)]
    struct Only {
        pair: (bool, u8),
    }
    let hit = |energy, cell| Hit { energy, cell };
    round_trip(vec![Some(vec![hit(Some(1.5), 1), hit(None, 2)]), None, Some(vec![]), Some(vec![hit(Some(2.5), 3)])]);
    round_trip(vec![vec![vec![true], vec![]], vec![], vec![vec![false, true]]]);
    round_trip(vec![Wide(1, -2, 3, -4, 5, 6, 7.0, 8.0, true, Only { pair: (false, 9) }); 2]);
    round_trip(vec![(); 3]);
}

#[test]
fn numbers_and_offsets_are_shared() {
    let theirs = lists(&[1, 2, 1], Float32Array::from(vec![1.0, 2.0, 3.0, 4.0]), None).slice(1, 2);
    let view = from_arrow::<Vec<f32>>(&theirs).unwrap();
    assert_eq!(address(view.column()), theirs.values().as_primitive::<Float32Type>().values()[1..].as_ptr().cast());

    let ours = PArray::from([vec![1, 2], vec![3]]);
    let (values, offsets) = (address(ours.column()), address(ours.offsets::<u32>().unwrap().column()));
    let theirs = to_arrow(&ours).unwrap();
    // Arrow's array keeps the memory, and a program that is given the last `PArray` does not write to it.
    eval(ours, |rows| array([(0, 9)]).scatter(rows.concat())).unwrap();
    let theirs = theirs.as_list::<i32>();
    let numbers = theirs.values().as_primitive::<Int32Type>().values();
    assert_eq!((numbers.as_ptr().cast(), theirs.value_offsets().as_ptr().cast()), (values, offsets));
    assert_eq!(numbers[..], [1, 2, 3]);
}

#[test]
fn a_null_is_an_option_or_an_error_with_its_place() {
    let numbers = || Int32Array::from(vec![Some(1), Some(2), None, Some(4)]);
    let rows = lists(&[1, 0, 2, 1], numbers(), None);
    assert_eq!(refusal::<Vec<i32>>(&rows), "a null needs an `Option` to take it, in row [2, 1]");
    assert_eq!(from_arrow::<Vec<i32>>(&rows.slice(3, 1)).unwrap().to_vec(), [[4]]);
    assert_eq!(from_arrow::<Vec<Option<i32>>>(&rows).unwrap().to_vec()[2], [Some(2), None]);

    let fields = || records(vec![("a", Arc::new(numbers())), ("b", Arc::new(numbers()))], None);
    assert_eq!(refusal::<(i32, i32)>(&fields()), "field `a`: a null needs an `Option` to take it, in row [2]");
    let hidden = lists(&[1, 2, 1], fields(), Some(&[true, false, true]));
    let expected = [Some(vec![(1, 1)]), None, Some(vec![(4, 4)])];
    assert_eq!(from_arrow::<Option<Vec<(i32, i32)>>>(&hidden).unwrap().to_vec(), expected);
    assert_eq!(untyped::outline_of(&hidden).unwrap().ty().to_string(), "(bool, [(i32, i32)])");
}

#[test]
fn a_struct_is_matched_by_name_and_a_tuple_by_position() {
    let (cells, energies) = (Arc::new(Int16Array::from(vec![7, 8])), Arc::new(Float32Array::from(vec![0.5, 1.5])));
    let notes = Arc::new(StringArray::from(vec!["x", "y"]));
    let hits = records(vec![("cell", cells.clone()), ("note", notes), ("energy", energies)], None);
    assert_eq!(from_arrow::<Hit>(&hits.slice(1, 1)).unwrap().to_vec(), [Hit { energy: Some(1.5), cell: 8 }]);
    assert_eq!(refusal::<(i32, f32)>(&hits), "the Arrow struct has 3 fields, and the tuple 2");
    assert_eq!(refusal::<(i32, u8, f32)>(&hits), "field `note`: Arrow's Utf8 does not match u8");
    assert_eq!(refusal::<Hit>(&records(vec![("cell", cells)], None)), "the Arrow struct has no field `energy`");
}

#[test]
fn the_kind_of_list_follows_the_layout_or_the_type_asked_for() {
    let regular = PArray::regular([1, 2, 3, 4, 5, 6], 2).unwrap();
    let fixed = to_arrow(&regular).unwrap();
    assert_eq!(fixed.data_type(), &DataType::new_fixed_size_list(DataType::Int32, 2, true));
    assert_eq!(from_arrow::<Vec<i32>>(&fixed.slice(1, 2)).unwrap().to_vec(), [[3, 4], [5, 6]]);
    let large = to_arrow_as(&regular, &DataType::new_large_list(DataType::Int32, false)).unwrap();
    assert_eq!(from_arrow::<Vec<i32>>(&large).unwrap().to_array().unwrap(), regular);

    let ragged = PArray::from([vec![1, 2], vec![3]]);
    assert_eq!(
        to_arrow_as(&ragged, fixed.data_type()).unwrap_err().message(),
        "the rows are not equally long: 2 and 1"
    );
    assert!(to_arrow_as(&PArray::from([vec![None::<i32>]]), large.data_type()).is_err());
    assert_eq!(
        to_arrow_as(&regular.concat(), &DataType::Int64).unwrap_err().message(),
        "Arrow's Int64 does not match i32"
    );
}

#[test]
fn what_arrow_cannot_say_is_refused() {
    #[derive(Clone, Debug, Element)]
    enum Side {
        Left,
        Right,
    }
    assert_eq!(to_arrow(&PArray::from([Side::Left, Side::Right])).unwrap_err().message(), "an enum has no Arrow form");
    let twice = "an `Option` of an `Option` has no Arrow form";
    assert_eq!(to_arrow(&PArray::from([Some(Some(1))])).unwrap_err().message(), twice);
    assert_eq!(refusal::<Option<Option<i32>>>(&Int32Array::from(vec![1])), twice);
}
