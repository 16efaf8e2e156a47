//! Cutting tiles, and the primitives on their rows.

use crate::inputs::{Random, Tile, canonical, exactly};
use crate::lanewise::binary;
use flatwork_segmented::Reduction::{self, *};
use flatwork_segmented::ScalarType::{self, *};
use flatwork_segmented::simd::{BLOCK, Isa, Lanes, MAX_TILE, RowTile, Terms};
use flatwork_segmented::{BinaryOp, Offsets, ScalarValue, Segments};
use std::ops::Range;

/// Offsets, not from zero, of rows that are short, skewed, long or even.
fn offsets(random: &mut Random) -> Vec<u32> {
    let (shape, width) = (random.below(7), random.pick(&[0, 1, 3, 16, 17, 33, 64, 100, 4096]));
    let mut offsets = vec![random.below(100) as u32];
    for row in 0..random.pick(&[1, 3, 64, 65, 700, 5000]) {
        let length = match shape {
            0 => random.below(3),
            1 => (random.unit().powf(-1.0) - 1.0).min(5000.0) as usize,
            2 => random.pick(&[0, 1, 5, 300, 700]),
            3 if random.below(20) == 0 => random.below(9),
            4 => random.below(width + 1),
            _ => width,
        };
        offsets.push(offsets[row] + length as u32);
    }
    offsets
}

/// Calls `check` with random tiles and their rows. One `RowTile` serves them all, as it does in a back end.
fn for_tiles(rounds: usize, mut check: impl FnMut(Isa, &RowTile, &[Range<usize>], &mut Random)) {
    let (random, mut tile) = (&mut Random(4), RowTile::default());
    for isa in Isa::available() {
        for _ in 0..rounds {
            let offsets = offsets(random);
            tile.cut(isa, Offsets::U32(&offsets), 0..offsets.len() - 1, random.pick(&[1, 40, 64, 300, 1000, MAX_TILE]));
            let rows: Vec<_> = tile.offsets().windows(2).map(|row| row[0] as usize..row[1] as usize).collect();
            check(isa, &tile, &rows, random);
        }
    }
}

/// Values whose reduction is the same in any grouping, with ties, infinities and NaNs among them.
fn values(reduction: Reduction, ty: ScalarType, n: usize, random: &mut Random) -> Vec<ScalarValue> {
    let rarity = random.pick(&[2, 30, 1000]);
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let draw = |_| match (reduction, random.below(rarity) == 0) {
        (Sum | Product, true) if ty.is_float() => ScalarValue::from_float(ty, random.pick(&special)),
        (_, true) => random.scalar(ty),
        (Product, _) => ScalarValue::from_int(ty, random.pick(&[-1, 1, if ty.is_int() { 3 } else { 1 }])),
        _ => ScalarValue::from_int(ty, random.below(50) as i128 - 25),
    };
    (0..n).map(draw).collect()
}

fn scan(reduction: Reduction, ty: ScalarType, row: &[ScalarValue]) -> Vec<ScalarValue> {
    let op = match reduction {
        Sum if ty.is_int() => BinaryOp::WrappingAdd,
        Product if ty.is_int() => BinaryOp::WrappingMul,
        Sum => BinaryOp::Add,
        Product => BinaryOp::Mul,
        Min | ArgMin => BinaryOp::Min,
        Max | ArgMax => BinaryOp::Max,
    };
    let step = |total: &mut Option<ScalarValue>, &x| {
        *total = total.map_or(Some(x), |total| binary(op, total, x));
        *total
    };
    row.iter().scan(None, step).collect()
}

fn reduce(reduction: Reduction, ty: ScalarType, row: &[ScalarValue]) -> ScalarValue {
    match scan(reduction, ty, row).pop() {
        None => reduction.identity(ty),
        Some(extreme) if reduction.finds_position() => {
            let extreme = canonical(&[extreme], false)[0];
            canonical(row, false).iter().position(|&x| x == extreme).unwrap().into()
        }
        Some(total) => total,
    }
}

#[test]
fn reductions() {
    for reduction in [Sum, Product, Min, Max, ArgMin, ArgMax] {
        for ty in ScalarType::ALL.into_iter().filter(|&ty| reduction.takes(ty)) {
            for_tiles(60, |isa, tile, rows, random| {
                let (n, to) = (tile.elements(), reduction.result(ty));
                let values = values(reduction, ty, n, random);
                let (x, mut out) = (Tile::new(ty, &values, random), Tile::junk(to, rows.len(), random));
                isa.reduce_rows(reduction, ty)(tile, x.bytes(), out.bytes_mut());
                let mut got = out.values(rows.len());
                let mut want = Vec::from_iter(rows.iter().map(|row| reduce(reduction, ty, &values[row.clone()])));
                if n > 0 {
                    got.push(exactly(to, isa.reduce_one(reduction, ty)(n, x.bytes())));
                    want.push(reduce(reduction, ty, &values));
                }
                assert_eq!(canonical(&got, false), canonical(&want, false), "{reduction:?} of {ty} on {isa:?}");
            });
        }
    }
}

#[test]
fn scans() {
    for reduction in [Sum, Min, Max] {
        for ty in ScalarType::ALL.into_iter().filter(|&ty| reduction.takes(ty)) {
            for_tiles(30, |isa, tile, rows, random| {
                let n = tile.elements();
                let values = values(reduction, ty, n, random);
                let (x, mut out) = (Tile::new(ty, &values, random), Tile::junk(ty, n, random));
                isa.scan_rows(reduction, ty)(tile, x.bytes(), out.bytes_mut());
                let want = Vec::from_iter(rows.iter().flat_map(|row| scan(reduction, ty, &values[row.clone()])));
                assert_eq!(canonical(&out.values(n), false), canonical(&want, false), "{reduction:?} on {isa:?}");
                isa.scan_one(reduction, ty)(n, x.bytes(), out.bytes_mut());
                let want = scan(reduction, ty, &values);
                assert_eq!(canonical(&out.values(n), false), canonical(&want, false), "{reduction:?} on {isa:?}");
            });
        }
    }
}

#[test]
fn a_huge_row_does_not_leak_into_the_next() {
    let (random, mut tile) = (&mut Random(5), RowTile::default());
    for isa in Isa::available() {
        tile.cut(isa, Offsets::U32(&[0, 1, 3]), 0..2, 64);
        let (x, mut out) = (Tile::new(F32, &[1e20f32, 1.0, 2.0].map(Into::into), random), Tile::junk(F32, 2, random));
        isa.reduce_rows(Sum, F32)(&tile, x.bytes(), out.bytes_mut());
        assert_eq!(out.values(2), [1e20f32, 3.0].map(ScalarValue::from));
    }
}

#[test]
fn expansions() {
    for_tiles(200, |isa, tile, rows, random| {
        let n = tile.elements();
        for ty in [U8, U32, U64] {
            let (per_row, mut out) = (Tile::junk(ty, rows.len(), random), Tile::junk(ty, n, random));
            isa.expand(ty.width())(tile, per_row.bytes(), out.bytes_mut());
            let want = rows.iter().zip(per_row.values(rows.len())).flat_map(|(row, value)| vec![value; row.len()]);
            assert_eq!(out.values(n), Vec::from_iter(want), "{isa:?}");
        }
        let mut out = Tile::junk(U64, n, random);
        isa.index_in_row()(tile, out.bytes_mut());
        assert_eq!(out.values(n), Vec::from_iter(rows.iter().flat_map(|row| 0..row.len()).map(ScalarValue::from)));
    });
}

#[test]
fn operations_with_the_value_of_the_row() {
    for op in [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div] {
        for ty in [F32, F64] {
            for_tiles(50, |isa, tile, rows, random| {
                let n = tile.elements();
                let [x, per_row, mut out] = [n, rows.len(), n].map(|len| Tile::junk(ty, len, random));
                isa.expand_with(op, ty).unwrap()(tile, x.bytes(), per_row.bytes(), out.bytes_mut());
                let values =
                    rows.iter().zip(per_row.values(rows.len())).flat_map(|(row, value)| vec![value; row.len()]);
                let want = Vec::from_iter(x.values(n).into_iter().zip(values).map(|(a, b)| binary(op, a, b).unwrap()));
                assert_eq!(canonical(&out.values(n), true), canonical(&want, true), "{op:?} on {isa:?}");
            });
        }
    }
}

#[test]
fn gathered_sums_are_those_of_the_stored_terms_and_refuse_only_a_live_index_out_of_range() {
    for (ty, index) in [F32, F64].into_iter().flat_map(|ty| [I32, U32, I64, U64].map(|index| (ty, index))) {
        for_tiles(40, |isa, tile, rows, random| {
            let (n, len, sums) = (tile.elements().max(1), 1 + random.below(50), isa.gathered_sums(ty, index).unwrap());
            let (source, mut at) =
                (values(Sum, ty, len, random), Vec::from_iter((0..n).map(|_| random.below(len) as i128)));
            let (factors, uniform) = match random.below(3) {
                0 => (None, false),
                1 => (Some(values(Sum, ty, n, random)), false),
                _ => (Some(values(Sum, ty, 1, random).repeat(n.max(BLOCK))), true),
            };
            let term = |(lane, &at): (usize, &i128)| {
                let times = |factors: &Vec<_>| binary(BinaryOp::Mul, source[at as usize], factors[lane]).unwrap();
                factors.as_ref().map_or(source[at as usize], times)
            };
            let terms = Vec::from_iter(at.iter().enumerate().map(term));
            let is_valid = random.below(4) > 0;
            if !is_valid {
                at[random.below(n)] = random.pick(&[-1, len as i128]);
            }
            let indices =
                Tile::new(index, &Vec::from_iter(at.iter().map(|&at| ScalarValue::from_int(index, at))), random);
            let (source, factors) = (Tile::new(ty, &source, random), factors.map(|all| Tile::new(ty, &all, random)));
            let given = Terms {
                indices: indices.bytes(),
                source: &source.bytes()[..len * ty.width()],
                factors: factors.as_ref().map(|factors| Lanes { bytes: factors.bytes(), uniform }),
            };
            let whole = (sums.one)(n, given).map(|bits| canonical(&[exactly(ty, bits)], false));
            assert_eq!(whole, is_valid.then(|| canonical(&[reduce(Sum, ty, &terms)], false)), "{isa:?}");
            if tile.elements() > 0 {
                let mut out = Tile::junk(ty, rows.len(), random);
                let got = (sums.rows)(tile, given, out.bytes_mut()).map(|()| canonical(&out.values(rows.len()), false));
                let want = Vec::from_iter(rows.iter().map(|row| reduce(Sum, ty, &terms[row.clone()])));
                assert_eq!(got, is_valid.then(|| canonical(&want, false)), "{ty} at {index} on {isa:?}");
            }
        });
    }
}

#[test]
fn sums_of_products_are_those_of_the_stored_products() {
    let mut fused = 0;
    for ty in [F32, F64] {
        for_tiles(100, |isa, tile, rows, random| {
            let (n, sums) = (tile.elements().max(1), isa.product_sums(ty).unwrap());
            let [a, b] = [(); 2].map(|()| values(Sum, ty, n, random));
            let terms = Vec::from_iter(a.iter().zip(&b).map(|(&a, &b)| binary(BinaryOp::Mul, a, b).unwrap()));
            let (a, b, mut out) =
                (Tile::new(ty, &a, random), Tile::new(ty, &b, random), Tile::junk(ty, rows.len(), random));
            let whole = exactly(ty, (sums.one)(n, [a.bytes(), b.bytes()]));
            assert_eq!(canonical(&[whole], false), canonical(&[reduce(Sum, ty, &terms)], false), "{isa:?}");
            if (sums.rows)(tile, [a.bytes(), b.bytes()], out.bytes_mut()).is_some() {
                let want = Vec::from_iter(rows.iter().map(|row| reduce(Sum, ty, &terms[row.clone()])));
                assert_eq!(canonical(&out.values(rows.len()), false), canonical(&want, false), "{ty} on {isa:?}");
                fused += usize::from(rows.len() > 1);
            }
        });
    }
    assert!(fused > 10, "only {fused} tiles of several rows were summed");
}

#[test]
fn counts_of_true_lanes() {
    for_tiles(200, |isa, tile, rows, random| {
        let (n, bools) = (tile.elements(), values(Max, Bool, tile.elements(), random));
        let count = |lanes: Range<usize>| bools[lanes].iter().map(|lane| lane.bits()).sum::<u64>();
        let (x, mut out) = (Tile::new(Bool, &bools, random), Tile::junk(U64, rows.len(), random));
        isa.count_rows()(tile, x.bytes(), out.bytes_mut());
        assert_eq!(out.values(rows.len()), Vec::from_iter(rows.iter().map(|row| count(row.clone()).into())), "{isa:?}");
        assert_eq!(isa.count_one()(n, x.bytes()), count(0..n), "{isa:?}");
    });
}

#[test]
fn the_rank_of_an_offset_is_the_number_of_bits_before_it() {
    let random = &mut Random(5);
    for isa in Isa::available().repeat(40) {
        let offsets = offsets(random);
        let total = (offsets[offsets.len() - 1] - offsets[0]) as usize;
        let words = Vec::from_iter((0..total.div_ceil(64)).map(|_| random.bits()).chain([0]));
        let (mut before, mut got) = (vec![0; words.len()], vec![0; offsets.len()]);
        isa.count_bits(&words, 0, &mut before);
        isa.rank_offsets(&words, &before, (&offsets, offsets[0]), &mut got);
        let bit = |at: u32| (words[(at - offsets[0]) as usize / 64] >> ((at - offsets[0]) % 64)) as u32 & 1;
        let kept = Vec::from_iter(got.windows(2).map(|row| row[1] - row[0]));
        assert_eq!(got[0], 0);
        assert_eq!(
            kept,
            Vec::from_iter(offsets.windows(2).map(|row| (row[0]..row[1]).map(bit).sum::<u32>())),
            "{isa:?}"
        );
    }
}

#[test]
fn a_descriptor_that_is_reused_caches_its_row_ends_and_gives_the_same_results() {
    let (random, mut tile) = (&mut Random(9), RowTile::default());
    for isa in Isa::available() {
        let mut offsets = vec![77u64];
        (0..3000).for_each(|row| offsets.push(offsets[row] + (random.unit().powf(-0.7) - 1.0).min(90.0) as u64));
        let whole = Segments::from_offsets(offsets.into(), usize::MAX).unwrap().0;
        let part = whole.slice(1001..2500).into_owned().unwrap();
        let mut pass = |segments: &Segments| {
            let mut row = 0;
            while row < segments.rows() {
                row += tile.cut_segments(isa, segments, row..segments.rows(), random.pick(&[90, 500, MAX_TILE]));
                let (n, values) = (tile.elements(), values(Max, I32, tile.elements(), random));
                let rows =
                    Vec::from_iter(tile.offsets().windows(2).map(|row| &values[row[0] as usize..row[1] as usize]));
                let (x, mut out) = (Tile::new(I32, &values, random), Tile::junk(U64, rows.len(), random));
                isa.reduce_rows(ArgMax, I32)(&tile, x.bytes(), out.bytes_mut());
                assert_eq!(out.values(rows.len()), Vec::from_iter(rows.iter().map(|row| reduce(ArgMax, I32, row))));
                let mut out = Tile::junk(U64, n, random);
                isa.index_in_row()(&tile, out.bytes_mut());
                assert_eq!(
                    out.values(n),
                    Vec::from_iter(rows.iter().flat_map(|row| 0..row.len()).map(ScalarValue::from))
                );
            }
        };
        let is_cached = || !format!("{whole:?}").contains("not built");
        (0..12).for_each(|_| pass(&part));
        pass(&whole);
        assert!(!is_cached());
        (0..5).for_each(|_| pass(&whole));
        assert!(is_cached());
        pass(&part);
    }
}

#[test]
fn cuts_lengths_and_starts() {
    let (random, mut tile) = (&mut Random(6), RowTile::default());
    for isa in Isa::available().repeat(200) {
        let narrow = offsets(random);
        let wide: Vec<_> = narrow.iter().map(|&offset| u64::from(offset) + u64::from(u32::MAX - 500)).collect();
        let regular = Offsets::Regular { rows: narrow.len() - 1, width: random.pick(&[0, 1, 7, 64, 1 << 32]) };
        for offsets in [Offsets::U32(&narrow), Offsets::U64(&wide), regular] {
            let (rows, limit) = (random.below(narrow.len())..offsets.rows(), random.pick(&[0, 1, 64, 999, MAX_TILE]));
            let ends = (rows.start..=rows.end).take(MAX_TILE + 1).map(|end| offsets.span(rows.start..end).len());
            let want: Vec<_> = ends.take_while(|&end| end <= limit).map(|end| end as u32).collect();
            assert_eq!(tile.cut(isa, offsets, rows.clone(), limit), want.len() - 1);
            assert_eq!(tile.offsets(), want);

            let mut out = Tile::junk(U64, rows.len(), random);
            isa.lengths()(offsets, rows.clone(), out.bytes_mut());
            let lengths = rows.clone().map(|row| ScalarValue::from(offsets.span(row..row + 1).len()));
            assert_eq!(out.values(rows.len()), Vec::from_iter(lengths));
            isa.starts()(offsets, rows.clone(), out.bytes_mut());
            assert_eq!(out.values(rows.len()), Vec::from_iter(rows.map(|row| ScalarValue::from(offsets.start(row)))));
        }
    }
}
