//! Reading a PNG file as rows of brightness.

use flatwork::{Error, ErrorKind, PArray, Result};
use std::{fs::File, io::BufReader, path::Path};

const MAX_PIXELS: usize = 1 << 28;

/// The mean of each pixel's colours, from 0 to 1. Transparency is ignored.
pub fn read(path: &Path) -> Result<PArray<Vec<f32>>> {
    let decode = || -> Result<_, Box<dyn std::error::Error>> {
        let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let ((width, height), channels) = (reader.info().size(), reader.output_color_type().0.samples());
        let pixels = width as usize * height as usize;
        if pixels > MAX_PIXELS {
            return Err(format!("{width} × {height} is past the limit of {MAX_PIXELS} pixels").into());
        }
        let mut bytes = vec![0; pixels * channels];
        reader.next_frame(&mut bytes)?;
        let colours = if channels < 3 { 1 } else { 3 };
        let brightness =
            |pixel: &[u8]| pixel[..colours].iter().map(|&c| f32::from(c)).sum::<f32>() / (255 * colours) as f32;
        Ok(PArray::regular(PArray::from_iter(bytes.chunks(channels).map(brightness)), width as usize)?)
    };
    decode().map_err(|cause| Error::new(ErrorKind::Io, format!("{}: {cause}", path.display())))
}
