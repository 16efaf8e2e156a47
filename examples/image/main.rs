//! Blurs a picture, finds its edges, and searches it for a template.

#[path = "../backend/mod.rs"]
mod backend;
mod filters;
mod grey;
#[path = "../picture/mod.rs"]
mod picture;
#[path = "../progress/mod.rs"]
mod progress;

use clap::Parser;
use flatwork::{Backend, Error, ErrorKind, Result, compile, eval, eval_on, prelude::*};
use std::path::{Path, PathBuf};
use std::time::Instant;

type Pixels = PArray<Vec<f32>>;

/// Finds the edges of a picture by convolution, and the place where it is most like a template
#[derive(Parser)]
struct Options {
    /// A PNG file; without one, a picture of ripples is made
    file: Option<PathBuf>,
    /// The PNG file to search for; without one, 24 × 24 pixels are cut from the picture, a third of the way in
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// The radius of the blur that comes before finding edges
    #[arg(long, default_value_t = 3)]
    blur: u8,
    /// Draws the picture with its best match, its edges and the correlation, side by side, in this PNG file
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    choice: backend::Choice,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let backend = options.choice.open()?;
    let image = options.file.as_deref().map_or_else(ripples, grey::read)?;
    let template = options.template.as_deref().map_or_else(|| cut_from(&image), grey::read)?;
    let ((height, width), part) = (size(&image), size(&template));
    if part.0 > height || part.1 > width {
        return Err(Error::new(ErrorKind::Shape, "the template is larger than the picture"));
    }

    let start = Instant::now();
    let edges = eval_on(&backend, (&image, u32::from(options.blur)), |(image, radius)| {
        filters::edges(filters::blur(image, radius))
    })?;
    edges.fetch()?;
    println!("the edges of {width} × {height} pixels took {:.2?}", start.elapsed());

    let start = Instant::now();
    let likeness = correlate_in_bands(&backend, &image, &template)?;
    let (top, left, best) = eval_on(&backend, &likeness, |likeness| filters::peak(likeness).unwrap())?;
    println!("matching {} × {} pixels took {:.2?}", part.1, part.0, start.elapsed());
    println!("the best match is at row {top}, column {left}, with a correlation of {best:.4}");

    let is_on_frame = |row: usize, column: usize| {
        let (down, across) = (row.wrapping_sub(top), column.wrapping_sub(left));
        down < part.0 && across < part.1 && (down == 0 || across == 0 || down + 1 == part.0 || across + 1 == part.1)
    };
    options.picture.map_or(Ok(()), |path| draw(&path, [image, edges, likeness], is_on_frame))
}

/// A band at a time, so that there is progress to show.
fn correlate_in_bands(backend: &dyn Backend, image: &Pixels, template: &Pixels) -> Result<Pixels> {
    const BAND: usize = 32;
    let (correlate, overlap) = (compile(filters::correlate)?, template.len() - 1);
    let (bar, mut likeness) = (progress::bar(image.len() - overlap, "rows"), Vec::new());
    for top in (0..image.len() - overlap).step_by(BAND) {
        let band = correlate.run_on(backend, (image.slice(top..image.len().min(top + BAND + overlap)), template))?;
        likeness.extend_from_slice(band.fetch()?.concat().as_slice());
        bar.inc(band.len() as u64);
    }
    PArray::regular(likeness, size(image).1 + 1 - size(template).1)
}

fn size(image: &Pixels) -> (usize, usize) {
    (image.len(), image.concat().len() / image.len().max(1))
}

/// Rings around a few points, and some noise.
fn ripples() -> Result<Pixels> {
    eval((), |()| {
        let wave = |row: Exp<u32>, column: Exp<u32>, stone: Exp<u32>| {
            let from_stone = |at: Exp<u32>, axis: u64| at.cast::<f32>() - 512.0 * random::<f32>(axis, stone);
            let distance = (from_stone(row, 1).square() + from_stone(column, 2).square()).sqrt();
            (distance / (3 + stone).cast::<f32>()).sin()
        };
        let pixel =
            |row, column| range(5).map(|stone| wave(row, column, stone)).mean() + 0.1 * random::<f32>(0, (row, column));
        range(512).map(|row| range(512).map(|column| 0.45 + 0.5 * pixel(row, column)))
    })
}

fn cut_from(image: &Pixels) -> Result<Pixels> {
    let (height, width) = size(image);
    eval(image, |image| image.skip(height / 3).take(24).map(|row| row.skip(width / 3).take(24)))
}

/// Each panel is centred, since a filter makes it smaller.
fn draw(path: &Path, panels: [Pixels; 3], is_on_frame: impl Fn(usize, usize) -> bool) -> Result<()> {
    let ((height, width), panels) = (size(&panels[0]), panels.map(|panel| panel.to_vec()));
    picture::save(path, (height, 3 * width), |row, column| {
        let panel = &panels[column / width];
        let line = panel.get(row.wrapping_sub((height - panel.len()) / 2));
        let level = line.and_then(|line| line.get((column % width).wrapping_sub((width - line.len()) / 2)));
        if is_on_frame(row, column) { [255, 0, 0] } else { [(255.0 * level.unwrap_or(&0.0)) as u8; 3] }
    })
}
