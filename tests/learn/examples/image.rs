#[path = "../../../examples/image/filters.rs"]
mod filters;
#[path = "../../../examples/image/grey.rs"]
mod grey;
#[path = "../../../examples/picture/mod.rs"]
mod picture;

use crate::check::{check, check_close};
use crate::tables::{assert_close, dot};
use filters::{blur, convolve, correlate, edges, peak};
use flatwork::{PArray, Result, compile};

fn noise(height: usize, width: usize) -> Vec<Vec<f32>> {
    let mut rng = fastrand::Rng::with_seed(5);
    (0..height).map(|_| (0..width).map(|_| f32::from(rng.u8(..16))).collect()).collect()
}

#[test]
fn convolution_flips_its_kernel_and_stays_on_the_image() {
    let (image, kernel) = (noise(5, 7), [vec![1.0, 2.0, 3.0], vec![-4.0, 0.0, 5.0]]);
    let at = |y: usize, x: usize| (0..6).map(|k| kernel[k / 3][k % 3] * image[y + 1 - k / 3][x + 2 - k % 3]).sum();
    let expected: Vec<Vec<f32>> = (0..4).map(|y| (0..5).map(|x| at(y, x)).collect()).collect();
    check((&image, &kernel), |(image, kernel)| convolve(image, kernel), expected.clone());
    check((PArray::regular(image.concat(), 7).unwrap(), &kernel), |(image, kernel)| convolve(image, kernel), expected);
    check((&kernel, &image), |(image, kernel)| convolve(image, kernel), vec![]);
}

#[test]
fn a_blur_keeps_a_ramp_and_sobel_finds_its_slope() {
    let ramp: Vec<Vec<f32>> = (0..7).map(|y| (0..8).map(|x| (3 * x + 4 * y) as f32).collect()).collect();
    check_close((&ramp, 2), |(ramp, radius)| edges(blur(ramp, radius)), &[8.0 * 5.0; 2], 1e-5);
    let side = (-2.0f64).exp();
    let dot = [vec![0.0; 3], vec![0.0, 1.0, 0.0], vec![0.0; 3]];
    check_close((&dot, 1), |(dot, radius)| blur(dot, radius), &[(1.0 + 2.0 * side).powi(-2)], 1e-5);
}

#[test]
fn correlation_is_pearsons_and_peaks_at_a_faded_copy() -> Result<()> {
    let image = noise(9, 11);
    let template =
        Vec::from_iter(image[4..7].iter().map(|row| Vec::from_iter(row[2..6].iter().map(|x| 0.5 * x + 3.0))));
    let standardised = |rows: &[Vec<f32>], left: usize| {
        let pixels = Vec::from_iter(rows.iter().flat_map(|row| &row[left..left + 4]).map(|&x| f64::from(x)));
        let centred = Vec::from_iter(pixels.iter().map(|x| x - pixels.iter().sum::<f64>() / 12.0));
        Vec::from_iter(centred.iter().map(|x| x / dot(&centred, &centred).sqrt()))
    };
    let pearson = |at: usize| dot(&standardised(&image[at / 8..][..3], at % 8), &standardised(&template, 0));
    let likeness = compile(correlate)?.run((&image, &template))?;
    let found = Vec::from_iter(likeness.concat().iter().map(f64::from));
    assert_close(&found, &Vec::from_iter((0..7 * 8).map(pearson)), 1e-5);
    assert!(matches!(compile(peak)?.run(&likeness)?, Some((4, 2, 0.9999..))));
    Ok(())
}

#[test]
fn a_picture_is_read_as_it_was_drawn() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    picture::save(&path, (2, 3), |row, column| [255 * row as u8, 0, 51 * column as u8])?;
    assert_eq!(grey::read(&path)?.to_vec(), [[0.0, 1.0, 2.0], [5.0, 6.0, 7.0]].map(|row| row.map(|x| x / 15.0)));
    std::fs::write(&path, &std::fs::read(&path).unwrap()[..50]).unwrap();
    assert!(grey::read(&path).is_err());
    Ok(())
}
