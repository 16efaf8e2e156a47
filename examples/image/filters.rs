//! Convolution and template matching. Both slide a window over an image, and a window is a view: nothing is copied.

use flatwork::prelude::*;

/// Rows of brightness, from 0 to 1.
pub type Image = Arr<Vec<f32>>;

/// `f` of each window of `image` that has the size of `like`.
fn slide(image: Image, like: Image, f: impl Fn(Image) -> Exp<f32>) -> Image {
    let (height, width) = (like.len(), like.width());
    let places = |whole: Exp<usize>, part| range((whole + 1).max(part) - part);
    places(image.len(), height).map(|top| {
        let band = image.slice(top, top + height);
        places(image.width(), width).map(|left| f(band.map(|row| row.slice(left, left + width))))
    })
}

fn total(image: Image) -> Exp<f32> {
    image.map(Arr::sum).sum()
}

/// Where the kernel lies wholly on the image, so the result is smaller than that.
pub fn convolve(image: Image, kernel: Image) -> Image {
    let flipped = kernel.reverse().map(Arr::reverse);
    slide(image, kernel, |window| total(window * flipped))
}

/// A Gaussian blur, as one convolution along the rows and one down the columns.
pub fn blur(image: Image, radius: Exp<u32>) -> Image {
    let offsets = range(2 * radius + 1).map(|i| i.cast::<f32>() - radius.cast::<f32>());
    let bell = offsets.map(|offset| -2.0 * (offset / radius.max(1).cast::<f32>()).square()).softmax();
    convolve(convolve(image, array([bell])), bell.chunks(1))
}

/// The size of the gradient, by Sobel's operator.
pub fn edges(image: Image) -> Image {
    let sobel = constant(&[1.0, 0.0, -1.0, 2.0, 0.0, -2.0, 1.0, 0.0, -1.0]).chunks(3);
    convolve(image, sobel).zip_each(convolve(image, sobel.transpose()), |dx, dy| (dx * dx + dy * dy).sqrt())
}

/// The correlation of each window with the template, from -1 to 1, which brightness and contrast do not change.
pub fn correlate(image: Image, template: Image) -> Image {
    /// Makes a window or a template with no contrast match nothing.
    const FLAT: f32 = 1e-6;
    let pixels = template.concat().len().cast::<f32>();
    let pattern = template - total(template) / pixels;
    let spread = |image: Image| (total(image * image) + FLAT * pixels).sqrt();
    slide(image, template, |window| total(window * pattern) / spread(window - total(window) / pixels) / spread(pattern))
}

/// The row, the column and the value of the first brightest pixel.
pub fn peak(image: Image) -> Opt<(usize, usize, f32)> {
    image.concat().argmax().map(|at| (at / image.width(), at % image.width(), image.concat().at(at)))
}
