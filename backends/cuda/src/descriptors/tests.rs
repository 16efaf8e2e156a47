use crate::{Cuda, Run};
use fastrand::Rng;
use flatwork_host::{Descriptor, Machine};
use flatwork_segmented::{Buffer, ErrorKind, Result, ScalarType, Segments};
use std::sync::Arc;

const SIZES: [usize; 10] = [0, 1, 15, 63, 64, 65, 1024, 1025, 4097, 20_011];

/// Runs `test` with whole grids and with tiny ones, if there is a device.
fn check(test: impl Fn(&mut Run, &mut Rng) -> Result<()>) -> Result<()> {
    if std::env::var_os("FLATWORK_CUDA").is_none() {
        return Ok(());
    }
    [Cuda::new(0)?, Cuda::new(0)?.stressed()]
        .iter()
        .try_for_each(|cuda| test(&mut Run::new(cuda)?, &mut Rng::with_seed(1)))
}

fn lengths_of(segments: &Segments) -> Vec<usize> {
    assert_eq!((segments.offsets().total(), segments.buffer().unwrap().get(0).bits()), (segments.total(), 0));
    (0..segments.rows()).map(|row| segments.offsets().span(row..row + 1).len()).collect()
}

fn skewed(rows: usize, rng: &mut Rng) -> Vec<usize> {
    (0..rows).map(|_| if rng.u8(..) == 0 { rng.usize(..3000) } else { rng.usize(..3) }).collect()
}

/// Rows of these lengths on the host, whose first offset is not 0.
fn sliced(lengths: &[usize]) -> Result<Segments<'static>> {
    Ok(Segments::from_lengths([&[7], lengths].concat().into_iter())?.slice(1..lengths.len() + 1))
}

#[test]
fn describing_scans_the_lengths() -> Result<()> {
    check(|run, rng| {
        for rows in SIZES {
            let lengths = skewed(rows, rng);
            let segments = run.segments_of(&lengths[..].into())?;
            let offsets = segments.buffer().unwrap();
            assert_eq!((offsets.ty(), offsets.is_on_host()), (ScalarType::U32, false));
            assert_eq!(lengths_of(&segments), lengths);
        }
        Ok(())
    })
}

#[test]
fn offsets_widen_with_the_total_until_it_overflows() -> Result<()> {
    check(|run, _| {
        let mut ending_with = |first: usize, last: usize| {
            let lengths = [&[first], &[0; 3000][..], &[last]].concat();
            run.segments_of(&lengths[..].into()).map(|segments| {
                assert_eq!(lengths_of(&segments), lengths);
                segments.buffer().unwrap().ty()
            })
        };
        assert_eq!(ending_with(u32::MAX as usize - 1, 1)?, ScalarType::U32);
        assert_eq!(ending_with(u32::MAX as usize, 1)?, ScalarType::U64);
        assert_eq!(ending_with(usize::MAX, 1).unwrap_err().kind(), ErrorKind::Limit);
        assert_eq!(ending_with(usize::MAX - 1, 1)?, ScalarType::U64);
        Ok(())
    })
}

#[test]
fn ranks_count_the_kept_rows_at_any_alignment() -> Result<()> {
    check(|run, rng| {
        for (rows, skipped) in SIZES.into_iter().flat_map(|rows| [(rows, 0), (rows, 3)]) {
            let keeps = Buffer::from((0..skipped + rows).map(|_| rng.bool()).collect::<Vec<_>>())
                .slice(skipped..skipped + rows);
            let subset = Descriptor::Subset(Arc::new(run.rank(&keeps)?));
            let expected: Vec<_> = keeps.as_slice::<bool>().iter().map(|&keep| keep.into()).chain([0; 70]).collect();
            let segments = run.compose(&subset, &Descriptor::Regular(1), rows + 70, subset.size(rows)?)?;
            assert_eq!(lengths_of(&segments), expected);
            assert_eq!(subset.start(rows / 2)?, expected[..rows / 2].iter().sum());
        }
        Ok(())
    })
}

#[test]
fn composing_cuts_the_inner_elements_by_the_outer_rows() -> Result<()> {
    check(|run, rng| {
        for (rows, scale) in [(0, 1), (700, 1), (700, 1 << 32)] {
            let outer = sliced(&skewed(rows, rng))?;
            let inner: Vec<_> = skewed(outer.total(), rng).iter().map(|length| length * scale).collect();
            let expected: Vec<usize> =
                (0..rows).map(|row| inner[outer.offsets().span(row..row + 1)].iter().sum()).collect();
            let (outer, inner) = (Descriptor::of(&outer), Descriptor::of(&sliced(&inner)?));
            assert_eq!(lengths_of(&run.compose(&outer, &inner, rows, expected.iter().sum())?), expected);
        }
        Ok(())
    })
}

#[test]
fn chaining_takes_any_number_of_pieces_of_any_kind() -> Result<()> {
    check(|run, rng| {
        for count in [0, 1, 2, 32, 33, 100] {
            let (mut pieces, mut expected) = (Vec::new(), Vec::new());
            for rows in (0..count).map(|index| 1 + index * 37 % 300) {
                let lengths = if rng.bool() { vec![2; rows] } else { skewed(rows, rng) };
                pieces.push(if lengths == vec![2; rows] { Segments::regular(rows, 2) } else { sliced(&lengths) }?);
                expected.extend(lengths);
            }
            let chained = run.chain(&pieces.iter().collect::<Vec<_>>(), expected.len(), expected.iter().sum())?;
            assert_eq!(lengths_of(&chained), expected);
        }
        Ok(())
    })
}

#[test]
fn copying_joins_small_pieces_and_large_ones() -> Result<()> {
    check(|run, rng| {
        let numbers = || (0..5000u32).map(|number| number.wrapping_mul(0x9e37_79b9));
        let bytes = Buffer::from(numbers().map(|number| number as u8).collect::<Vec<_>>());
        for source in [bytes, numbers().collect::<Vec<_>>().into(), numbers().map(f64::from).collect::<Vec<_>>().into()]
        {
            for count in [0, 1, 32, 33, 150] {
                let cut = |length: usize| source.slice(length % 11..length % 11 + length);
                let pieces: Vec<_> = skewed(count, rng).into_iter().chain([400, 5]).map(cut).collect();
                let joined = run.copy(source.ty(), &pieces.iter().collect::<Vec<_>>())?;
                assert_eq!(joined.bytes(), pieces.iter().flat_map(Buffer::bytes).copied().collect::<Vec<_>>());
            }
        }
        Ok(())
    })
}

#[test]
fn cuts_lie_on_the_merge_path() -> Result<()> {
    check(|run, rng| {
        for (rows, tile) in [(0, 8), (1, 1), (300, 1), (300, 7), (5000, 256)] {
            let lengths = skewed(rows + 5, rng);
            let (mut path, mut position) = (vec![[0, 0]], 0);
            for (row, &length) in lengths[..rows].iter().enumerate() {
                path.extend((1..=length).map(|taken| [row, position + taken]));
                position += length;
                path.push([row + 1, position]);
            }
            let steps = path.len() - 1;
            let expected: Vec<_> = (0..=steps.div_ceil(tile)).flat_map(|cut| path[steps.min(cut * tile)]).collect();
            assert_eq!(run.cuts(&Descriptor::of(&sliced(&lengths)?), rows, tile)?.as_slice::<usize>(), expected);
        }
        Ok(())
    })
}

#[test]
fn cuts_are_kept_by_slice_rows_and_tile() -> Result<()> {
    check(|run, rng| {
        let whole = sliced(&skewed(100, rng))?;
        let mut cuts = |first, rows, tile| run.cuts(&Descriptor::of(&whole.slice(first..first + 50)), rows, tile);
        let known = cuts(0, 50, 8)?;
        assert!(![cuts(1, 50, 8)?, cuts(0, 49, 8)?, cuts(0, 50, 9)?].iter().any(|other| other.is_same(&known)));
        assert!(cuts(0, 50, 8)?.is_same(&known));
        Ok(())
    })
}
