use super::{Memory, rows, schedule};
use crate::{Cpu, kernel::Target};
use fastrand::Rng;
use flatwork_segmented::simd::Isa;
use flatwork_segmented::{Buffer, ErrorKind, Offsets, Result, ScalarType, ScalarValue, Segments};
use std::cmp::Ordering;
use std::sync::Mutex;

type Draw = fn(ScalarType, usize, &mut Rng) -> ScalarValue;

const DRAWS: [(&str, Draw); 8] = [
    ("any bits", |ty, _, rng| ScalarValue::from_bits(ty, rng.u64(..))),
    ("few", |ty, _, rng| ScalarValue::from_int(ty, rng.i128(3..40))),
    ("falling", |ty, index, _| ScalarValue::from_int(ty, 900 - index as i128)),
    ("rising", |ty, index, _| ScalarValue::from_int(ty, index as i128 / 3 - 50)),
    ("all ones", |ty, _, _| ScalarValue::from_bits(ty, u64::MAX)),
    ("far clusters", |ty, _, rng| ScalarValue::from_bits(ty, rng.u64(..4) << (8 * ty.width() - 2) | rng.u64(..64))),
    ("subnormal", |ty, _, rng| ScalarValue::from_bits(ty, rng.u64(..2) << (8 * ty.width() - 1) | rng.u64(..3))),
    ("edges", |ty, _, rng| {
        let edges = [0.0, 1.0, f64::MAX, f64::INFINITY, f64::NAN];
        ScalarValue::from_float(ty, edges[rng.usize(..5)].copysign(rng.f64() - 0.5))
    }),
];

fn compare(a: ScalarValue, b: ScalarValue) -> Ordering {
    if !a.ty().is_float() {
        return a.as_int().cmp(&b.as_int());
    }
    let (a, b) = (a.as_float(), b.as_float());
    a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

fn buffer(ty: ScalarType, values: impl ExactSizeIterator<Item = ScalarValue>) -> Buffer<'static> {
    let mut buffer = Buffer::zeroed(ty, values.len()).unwrap();
    let target = Target::of_buffer(&mut buffer);
    for (index, value) in values.enumerate() {
        // SAFETY: there is one thread.
        unsafe { target.lanes(index, 1) }.copy_from_slice(&value.bits().to_le_bytes()[..ty.width()]);
    }
    buffer
}

fn sort(cpu: &Cpu, keys: &Buffer, offsets: Offsets, positions: bool) -> Result<Buffer<'static>> {
    rows(cpu, &mut Memory::new(cpu, &mut Vec::new(), &Mutex::default()), keys, offsets, positions)
}

/// Compares every type, kind of keys and instruction set with the standard library's stable sort.
fn check(offsets: Offsets, cpus: &[Cpu]) {
    let mut rng = Rng::with_seed(offsets.total() as u64);
    for (ty, (name, draw)) in ScalarType::ALL.into_iter().flat_map(|ty| DRAWS.map(|draw| (ty, draw))) {
        let scalars: Vec<_> = (0..offsets.total()).map(|index| draw(ty, index, &mut rng)).collect();
        let (mut values, mut positions) = (Vec::new(), Vec::new());
        for row in (0..offsets.rows()).map(|row| &scalars[offsets.span(row..row + 1)]) {
            let mut order: Vec<_> = (0..row.len()).collect();
            order.sort_by(|&a, &b| compare(row[a], row[b]));
            values.extend(order.iter().map(|&position| row[position]));
            positions.extend(order);
        }
        let (keys, values) = (buffer(ty, scalars.into_iter()), buffer(ty, values.into_iter()));
        for cpu in cpus.iter().flat_map(|cpu| Isa::available().into_iter().map(|isa| cpu.clone().isa(isa))) {
            for (expected, positions) in [(&values, false), (&Buffer::from(&positions[..]), true)] {
                let sorted = sort(&cpu, &keys, offsets, positions).unwrap();
                let agrees = sorted.ty() == expected.ty() && sorted.bytes() == expected.bytes();
                assert!(agrees, "{name} {ty}, positions {positions}, {} keys, on {cpu:?}", keys.len());
            }
        }
    }
}

fn cpus() -> [Cpu; 3] {
    [Cpu::with_threads(1), Cpu::with_threads(2).stressed(1, 700), Cpu::with_threads(5).stressed(1, 3)]
}

fn check_lengths(lengths: &[usize]) {
    check(Segments::from_lengths(lengths.iter().copied()).unwrap().offsets(), &cpus());
}

#[test]
fn rows_of_every_length_up_to_the_largest_network_and_beyond() {
    check_lengths(&(0..=70).chain((71..300).step_by(19)).chain([127, 128, 129, 255, 256, 257]).collect::<Vec<_>>());
}

#[test]
fn many_short_and_empty_rows() {
    let mut rng = Rng::with_seed(1);
    check_lengths(&(0..1500).map(|_| rng.usize(..9).saturating_sub(3)).collect::<Vec<_>>());
}

#[test]
fn giant_rows_among_others() {
    check_lengths(&[3, 0, 9001, 17, 0, 4097, 600, 2]);
}

#[test]
fn tiny_inputs() {
    for lengths in [&[][..], &[0, 0], &[1], &[2], &[5, 0, 3], &[16], &[15, 2], &[600]] {
        check_lengths(lengths);
    }
}

#[test]
fn regular_rows_and_offsets_that_start_late() {
    check(Offsets::Regular { rows: 70, width: 64 }, &cpus());
    check(Offsets::Regular { rows: 300, width: 2 }, &cpus());
    check(Offsets::U64(&[1 << 40, (1 << 40) + 30, (1 << 40) + 77]), &cpus());
}

#[test]
fn empty_rows_cost_nothing() {
    let offsets = Offsets::Regular { rows: usize::MAX, width: 0 };
    assert!(sort(&Cpu::new(), &Buffer::empty(ScalarType::F32), offsets, true).unwrap().is_empty());
}

#[test]
fn a_long_row_is_in_no_task() {
    let (long, short) = schedule(&Cpu::new().stressed(1, 1000), Offsets::U32(&[0, 4, 8, 108, 110, 115]), 50);
    assert_eq!((long.len(), &long[0], &short[..]), (1, &(8..108), &[0..2, 3..5][..]));
}

#[test]
fn scratch_memory_counts_against_the_budget() {
    let (keys, offsets) = (Buffer::from(vec![1u32; 1000]), Offsets::Regular { rows: 1, width: 1000 });
    let cpu = Cpu::with_threads(2).stressed(1, 10);
    assert!(sort(&cpu.clone().memory_budget(8000), &keys, offsets, false).is_ok());
    assert_eq!(sort(&cpu.memory_budget(7999), &keys, offsets, false).unwrap_err().kind(), ErrorKind::Limit);
}
