//! Random scalars and rows, and tiles that hold them among junk.

use flatwork_segmented::simd::{BLOCK, Lanes, MapFn, padded};
use flatwork_segmented::{ScalarType, ScalarValue};

pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let product = u128::from(self.0) * u128::from(self.0 ^ 0xe703_7ed1_a0b4_28db);
        product as u64 ^ (product >> 64) as u64
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.bits() as usize % limit
    }

    /// Between 0 and 1.
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A small number, a number at the edge of some type, or any bits.
    pub fn scalar(&mut self, ty: ScalarType) -> ScalarValue {
        let sign = self.pick(&[1, -1]);
        let edge = sign * ((1 << self.pick(&[0, 4, 8, 16, 23, 31, 32, 52, 63, 64])) + self.pick(&[-1, 0, 1]));
        let special = self.pick(&[0.0, 0.5, 0.499_999_97, 0.999, 2.5, 255.5, f64::INFINITY, f64::NAN]);
        match self.below(5) {
            0 => ScalarValue::from_bits(ty, self.bits()),
            1 => ScalarValue::from_int(ty, edge),
            2 => ScalarValue::from_float(ty, special.copysign(sign as f64)),
            _ => ScalarValue::from_int(ty, self.below(40) as i128 - 4),
        }
    }
}

/// Exactly the padded lanes, aligned for their type but not for a vector.
pub struct Tile {
    ty: ScalarType,
    len: usize,
    words: Vec<u64>,
}

impl Tile {
    pub fn junk(ty: ScalarType, len: usize, random: &mut Random) -> Self {
        let junk = |_| if random.below(2) == 0 { u64::MAX } else { random.bits() };
        Self { ty, len, words: (0..padded(len) * ty.width() / 8 + 1).map(junk).collect() }
    }

    pub fn new(ty: ScalarType, values: &[ScalarValue], random: &mut Random) -> Self {
        let mut tile = Self::junk(ty, values.len(), random);
        for (lane, value) in tile.bytes_mut().chunks_mut(ty.width()).zip(values) {
            lane.copy_from_slice(&value.bits().to_le_bytes()[..ty.width()]);
        }
        tile
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.ty.width()..][..padded(self.len) * self.ty.width()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[self.ty.width()..][..padded(self.len) * self.ty.width()]
    }

    /// The first `n` lanes.
    pub fn values(&self, n: usize) -> Vec<ScalarValue> {
        let value = |lane: &[u8]| exactly(self.ty, lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        self.bytes().chunks(self.ty.width()).take(n).map(value).collect()
    }
}

/// The scalar with these bits, none of which may be stray.
pub fn exactly(ty: ScalarType, bits: u64) -> ScalarValue {
    let value = ScalarValue::from_bits(ty, bits);
    assert_eq!(value.bits(), bits, "stray bits in a {ty}");
    value
}

/// Runs `f` on `n` lanes of `args`, of which those with one value are uniform. Gives the results before any failure.
pub fn run(f: MapFn, n: usize, args: &[Vec<ScalarValue>], to: ScalarType, random: &mut Random) -> Vec<ScalarValue> {
    let tile = |arg: &Vec<ScalarValue>| match arg[..] {
        [only] => (Tile::new(only.ty(), &[only; BLOCK], random), true),
        _ => (Tile::new(arg[0].ty(), arg, random), false),
    };
    let tiles: Vec<_> = args.iter().map(tile).collect();
    let args: Vec<_> = tiles.iter().map(|(tile, uniform)| Lanes { bytes: tile.bytes(), uniform: *uniform }).collect();
    let mut out = Tile::new(to, &vec![ScalarValue::from_bits(to, 0); n], random);
    let failure = f(n, &args, out.bytes_mut());
    assert!(failure.is_none_or(|lane| lane < n), "padding failed");
    out.values(failure.unwrap_or(n))
}

/// Makes all NaNs alike, and both zeros too unless `signed_zeros`.
pub fn canonical(values: &[ScalarValue], signed_zeros: bool) -> Vec<ScalarValue> {
    let canonical = |&x: &ScalarValue| match x.as_float() {
        nan if nan.is_nan() => ScalarValue::from_float(x.ty(), f64::NAN),
        0.0 if !signed_zeros => ScalarValue::from_bits(x.ty(), 0),
        _ => x,
    };
    values.iter().map(canonical).collect()
}
