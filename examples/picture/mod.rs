//! The pictures that the examples draw.

use flatwork::{Error, ErrorKind, Result};
use std::{fs, path::Path};

pub type Colour = [u8; 3];

/// Writes a PNG file in which `colour` gives the pixel of each row and column.
pub fn save(path: &Path, (height, width): (usize, usize), colour: impl Fn(usize, usize) -> Colour) -> Result<()> {
    let pixels = Vec::from_iter((0..height * width).flat_map(|i| colour(i / width, i % width)));
    let write = || -> Result<(), Box<dyn std::error::Error>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width.try_into()?, height.try_into()?);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(fs::write(path, bytes)?)
    };
    write().map_err(|cause| Error::new(ErrorKind::Io, format!("{}: {cause}", path.display())))
}
