//! Model files.

use flatwork::learn::{self, Model};
use flatwork::{Error, ErrorKind, HostOf, PArray, Result};
use std::{env, fmt::Debug, fs, path::Path};

/// The model in `samples/NAME.model`, which an earlier build wrote and which is never written again.
/// `FLATWORK_WRITE_SAMPLES=1` makes a missing one from `model`.
pub fn stored_sample<M: Model>(name: &str, model: &M) -> M {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/learn/samples/{name}.model"));
    if env::var_os("FLATWORK_WRITE_SAMPLES").is_some() && !path.exists() {
        learn::save(&path, model).unwrap();
    }
    learn::load(path).unwrap()
}

/// The stored sample is `model`, which must not depend on rounding, and `model` survives a round trip.
pub fn check_sample<M: Model + PartialEq + Debug>(name: &str, model: &M) {
    assert_eq!(&stored_sample(name, model), model);
    assert_eq!(&learn::from_bytes::<M>(&learn::to_bytes(model).unwrap()).unwrap(), model);
}

/// A model with a part of every shape.
#[derive(Debug, PartialEq)]
struct Shapes<F: flatwork::Float>(HostOf<Parts<F>>);

type Parts<F> = ((u8, bool), Vec<Vec<F>>, Vec<Vec<(u32, i64)>>);

impl<F: flatwork::Float> Model for Shapes<F> {
    const KIND: &str = "shapes";
    type Parts = Parts<F>;

    fn to_parts(&self) -> HostOf<Parts<F>> {
        self.0.clone()
    }

    fn from_parts(parts: HostOf<Parts<F>>) -> Result<Self> {
        if parts.1.len() == 2 { Ok(Self(parts)) } else { Err(Error::new(ErrorKind::Shape, "it needs two rows")) }
    }
}

fn shapes() -> Shapes<f32> {
    let ragged = PArray::from([vec![(9, 9)], vec![(1, -2), (3, 4)], vec![], vec![(5, 6)]]);
    Shapes(((7, true), PArray::regular([0.5, 1.5, 2.5, 3.5], 2).unwrap(), ragged.slice(1..)))
}

fn refusal(bytes: &[u8]) -> (ErrorKind, String) {
    let error = learn::from_bytes::<Shapes<f32>>(bytes).unwrap_err();
    (error.kind(), error.message().into())
}

/// A file with an honest header.
fn with_body(body: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(body);
    [&b"flatwork\x01\0\0\0"[..], &crc.sum().to_le_bytes(), &(body.len() as u64).to_le_bytes(), body].concat()
}

#[test]
fn parts_of_every_shape_keep_opening() {
    check_sample("shapes", &shapes());
}

#[test]
fn a_file_that_is_cut_anywhere_says_so() -> Result<()> {
    let bytes = learn::to_bytes(&shapes())?;
    for len in 0..bytes.len() {
        let (kind, message) = refusal(&bytes[..len]);
        assert!(kind == ErrorKind::Parse && message.starts_with("the model is cut short"), "{len}: {message}");
    }
    assert_eq!(refusal(&[&bytes[..], b"\n"].concat()).1, "the model is damaged: it is longer than its header says");
    Ok(())
}

#[test]
fn any_flipped_bit_is_an_error() -> Result<()> {
    let bytes = learn::to_bytes(&shapes())?;
    for bit in 0..8 * bytes.len() {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(matches!(refusal(&flipped).0, ErrorKind::Parse | ErrorKind::Limit));
    }
    Ok(())
}

#[test]
fn no_size_is_trusted_even_under_a_right_checksum() -> Result<()> {
    let bytes = learn::to_bytes(&shapes())?;
    let body = &bytes[24..];
    assert_eq!(with_body(body), bytes);
    let mut oversized = 0;
    for (start, size) in (0..body.len() - 7).flat_map(|start| [1 << 40, 1 << 62, u64::MAX].map(|size| (start, size))) {
        let mut changed = body.to_vec();
        changed[start..start + 8].copy_from_slice(&size.to_le_bytes());
        let loaded = learn::from_bytes::<Shapes<f32>>(&with_body(&changed));
        oversized += usize::from(loaded.is_err_and(|error| error.message().ends_with("is larger than the file")));
    }
    assert!(oversized >= 3 * 9, "there are nine sizes");
    Ok(())
}

#[test]
fn other_files_are_named_for_what_they_are() -> Result<()> {
    let bytes = learn::to_bytes(&shapes())?;
    assert_eq!(refusal(b"+1 1:0.5\n"), (ErrorKind::Parse, "this is not a flatwork model".into()));
    let newer = [&b"flatwork\x02\0\0\0"[..], &bytes[12..]].concat();
    let upgrade = "the model has format 2, and this flatwork reads up to 1: upgrade it";
    assert_eq!(refusal(&newer), (ErrorKind::Limit, upgrade.into()));
    let renamed = with_body(&[&bytes[24..32], b"sherpa", &bytes[38..]].concat());
    assert_eq!(refusal(&renamed), (ErrorKind::Shape, r#"the model is of the kind "sherpa", not "shapes""#.into()));
    let error = learn::from_bytes::<Shapes<f64>>(&bytes).unwrap_err();
    assert!(error.kind() == ErrorKind::Shape && error.message().contains("[[f32]]"), "{error}");
    let no_rows = learn::to_bytes(&Shapes::<f32>(Default::default()))?;
    assert_eq!(refusal(&no_rows), (ErrorKind::Parse, "the model is damaged: it needs two rows".into()));
    Ok(())
}

#[test]
fn saving_replaces_the_file_and_leaves_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, taken) = (folder.path().join("a.model"), folder.path().join("taken"));
    assert_eq!(learn::load::<Shapes<f32>>(&path).unwrap_err().kind(), ErrorKind::Io);
    fs::write(&path, "old").unwrap();
    let error = learn::load::<Shapes<f32>>(&path).unwrap_err();
    assert_eq!(error.message(), format!("{}: this is not a flatwork model", path.display()));

    // A reader that has the old file open keeps all of it.
    let old = fs::File::open(&path).unwrap();
    learn::save(&path, &shapes())?;
    assert_eq!(std::io::read_to_string(old).unwrap(), "old");
    assert_eq!(learn::load::<Shapes<f32>>(&path)?, shapes());

    fs::create_dir(&taken).unwrap();
    assert_eq!(learn::save(&taken, &shapes()).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    Ok(())
}

#[cfg(unix)]
#[test]
fn saving_keeps_links_permissions_and_pipes() -> Result<(), Box<dyn std::error::Error>> {
    use std::os::{fd::AsRawFd, unix::fs::PermissionsExt};

    let folder = tempfile::tempdir()?;
    let (private, link) = (folder.path().join("private.model"), folder.path().join("latest"));
    fs::write(&private, "old")?;
    fs::set_permissions(&private, fs::Permissions::from_mode(0o600))?;
    std::os::unix::fs::symlink("private.model", &link)?;
    learn::save(&link, &shapes())?;
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&private)?.permissions().mode() & 0o777, 0o600);
    assert_eq!(learn::load::<Shapes<f32>>(&private)?, shapes());

    let (reader, writer) = std::io::pipe()?;
    learn::save(format!("/dev/fd/{}", writer.as_raw_fd()), &shapes())?;
    drop(writer);
    assert_eq!(learn::load::<Shapes<f32>>(format!("/dev/fd/{}", reader.as_raw_fd()))?, shapes());
    Ok(())
}
