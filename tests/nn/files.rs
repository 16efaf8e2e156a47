//! Safetensors files.

use flatwork::nn::{self, Adam, GatExp, Linear, LinearExp};
use flatwork::{ErrorKind, Result, eval, prelude::*};
use std::{fmt::Debug, fs, path::Path};

#[derive(Clone, Debug, PartialEq, Element)]
struct Model {
    hidden: nn::Gat<f64>,
    blocks: PArray<Linear<f64>>,
    r#type: (f64, Vec<f64>),
}

fn model(seed: u64) -> Result<Model> {
    eval(seed, |seed| ModelExp {
        hidden: GatExp::new(3, 2, 4, seed),
        blocks: range(5).map(|i| LinearExp::<f64>::new(8, 2, hash((seed, i)))),
        r#type: (random(seed, 0), array([random(seed, 1)])),
    })
}

fn layer() -> Linear<f32> {
    Linear { weight: PArray::from([vec![1.0, 2.0, 3.0], vec![4.0, 5.0, 6.0]]), bias: PArray::from([7.0, 8.0, 9.0]) }
}

/// A file as the format's description has it, with the numbers from 1 up.
fn file(header: &str, numbers: u8) -> Vec<u8> {
    let numbers = (1..=numbers).flat_map(|x| f32::from(x).to_le_bytes());
    (header.len() as u64).to_le_bytes().into_iter().chain(header.bytes()).chain(numbers).collect()
}

/// It is not padded, so its numbers are not aligned.
const HEADER: &str = r#"{"__metadata__":{"format":"pt"},"bias":{"dtype":"F32","shape":[3],"data_offsets":[24,36]},
    "weight":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]} }"#;

#[track_caller]
fn refused<T: Debug>(result: Result<T>, path: &Path, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().starts_with(&format!("{}: {cause}", path.display())), "{error}");
}

#[test]
fn a_model_and_its_optimiser_come_back() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    let state = |seed| eval(model(seed)?, |p| Adam::new(0.1).step((p, Adam::start(p)), p));
    nn::save(&path, state(1)?)?;
    assert_eq!(nn::load(&path, state(2)?)?, state(1)?);
    nn::save(&path, (&[true, false], 3u8, &[vec![-1i64], vec![2]], Vec::<u32>::new()))?;
    let (flags, byte, rows, none) = nn::load(&path, (&[false; 2], 0u8, &[vec![0i64], vec![0]], Vec::<u32>::new()))?;
    assert_eq!((flags.to_vec(), byte, rows.to_vec(), none.len()), (vec![true, false], 3, vec![vec![-1], vec![2]], 0));
    Ok(())
}

#[test]
fn tensors_are_named_by_their_fields_and_shaped_by_their_arrays() -> Result<()> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    nn::save(&path, model(1)?)?;
    let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
    for (name, shape) in [("hidden.sender", "2,4"), ("blocks.weight", "5,8,2"), ("type.0", ""), ("type.1", "1")] {
        assert!(text.contains(&format!(r#""{name}":{{"dtype":"F64","shape":[{shape}]"#)), "{name} is not in {text}");
    }
    Ok(())
}

#[test]
fn a_file_of_another_program_loads() -> Result<()> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, file(HEADER, 9)).unwrap();
    assert_eq!(nn::load(&path, eval(1, |seed| LinearExp::<f32>::new(2, 3, seed))?)?, layer());
    Ok(())
}

#[test]
fn a_file_that_does_not_match_is_refused_with_the_cause() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    for (from, to, cause) in [
        ("[2,3]", "[3,2]", "`weight` is F32 [3, 2], not F32 [2, 3]"),
        (r#""F32","shape":[3]"#, r#""I32","shape":[3]"#, "`bias` is I32 [3], not F32 [3]"),
        ("bias", "offset", r#"missing tensors ["bias"]; unexpected tensors ["offset"]"#),
    ] {
        fs::write(&path, file(&HEADER.replace(from, to), 9)).unwrap();
        refused(nn::load(&path, layer()), &path, ErrorKind::Shape, cause);
    }
}

#[test]
fn a_damaged_or_absent_file_is_refused() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let whole = file(HEADER, 9);
    let cut = (0..whole.len()).map(|len| whole[..len].to_vec());
    for bytes in cut.chain([file(HEADER, 10), file(&HEADER.replace("[2,3]", "[2,9999999999999]"), 9), vec![255; 99]]) {
        fs::write(&path, bytes).unwrap();
        refused(nn::load(&path, layer()), &path, ErrorKind::Parse, "it is damaged, or no safetensors file: ");
    }
    fs::remove_file(&path).unwrap();
    refused(nn::load(&path, layer()), &path, ErrorKind::Io, "cannot be read: ");
}

#[test]
fn saving_replaces_a_file_whole_or_not_at_all() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, link, inner] = ["layer", "link", "inner"].map(|name| folder.path().join(name));
    nn::save(&path, layer())?;
    let ragged = Linear { weight: PArray::from([vec![1.0], vec![2.0, 3.0, 4.0]]), ..layer() };
    refused(nn::save(&path, ragged), &path, ErrorKind::Shape, "`weight` is no tensor: its rows are not equally long");

    // Another name for the old file shows that it is never written to.
    fs::hard_link(&path, &link).unwrap();
    nn::save(&path, &[1.5])?;
    assert_eq!((nn::load(&link, layer())?, nn::load(&path, &[0.0])?.to_vec()), (layer(), vec![1.5]));

    fs::create_dir(&inner).unwrap();
    refused(nn::save(&inner, layer()), &inner, ErrorKind::Io, "cannot be written: ");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    Ok(())
}
