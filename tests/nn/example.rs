//! The `gnn` example.

#[path = "../../examples/gnn/citations.rs"]
mod citations;
#[path = "../../examples/gnn/models.rs"]
mod models;
#[path = "../../examples/gnn/plot.rs"]
mod plot;
#[path = "../../examples/gnn/training.rs"]
#[expect(dead_code, reason = "no test looks at times")]
mod training;

use citations::Citations;
use flatwork::nn::{Gat, Gcn};
use flatwork::{Cpu, Result};
use models::{Classifier, TwoLayers};
use std::io::{Write, stderr};
use std::{env, fs, path::Path};
use training::train;

/// Two stars of 60 leaves, with `from` changed to `to` in their files. Only the hubs have telling words.
fn stars_with(from: &str, to: &str) -> Result<Citations> {
    let lines = |hubs: &str, leaf: fn(usize) -> String| hubs.to_owned() + &String::from_iter((2..122).map(leaf));
    let files = [
        ("svm", lines("0 0:1 1:1 2:1\n1 3:1 4:1 5:1\n", |leaf| format!("{} 6:1\n", leaf % 2))),
        ("edges", lines("", |leaf| format!("{leaf} {}\n", leaf % 2))),
        ("split", lines("none\nnone\n", |leaf| ["train\n", "valid\n", "test\n"][leaf % 3].into())),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (extension, text) in files {
        fs::write(folder.path().join("stars").with_extension(extension), text.replace(from, to)).unwrap();
    }
    Citations::read(folder.path())
}

#[test]
fn both_models_learn_from_neighbours() -> Result<()> {
    let data = stars_with("\n", "\r\n")?;
    let gcn = train::<TwoLayers<Gcn<f32>>>(&Cpu::new(), &data, (0, 60), drop)?;
    let gat = train::<TwoLayers<Gat<f32>>>(&Cpu::new(), &data, (0, 60), drop)?;
    assert_eq!((gcn.test_accuracy, gat.test_accuracy), (1.0, 1.0));
    assert_eq!(plot::losses(&gcn.history).matches(',').count(), 2 * 60);
    Ok(())
}

#[test]
fn a_bad_folder_is_refused_with_the_cause() {
    for (from, to, cause) in [
        ("121 1", "122 1", "stars.edges: the node `122` is not a number below 122"),
        ("1 3:1", "-1 3:1", "stars.svm: the label -1 is no class: number them from 0"),
        ("valid", "dev", r#"stars.split: "dev" is not train, valid, test or none"#),
        ("none\nnone", "none", "stars.split: it has 121 words, but there are 122 papers"),
        ("test", "none", "stars.split: no paper is marked `test`"),
    ] {
        let error = stars_with(from, to).err().unwrap();
        assert!(error.message().ends_with(cause), "{error}");
    }
}

#[test]
#[cfg(feature = "cuda")]
fn on_a_gpu_no_epoch_after_the_first_copies_anything() -> Result<()> {
    fn check<P: Classifier<f32>>() -> Result<()> {
        let (cuda, mut traffic) = (flatwork::Cuda::new(0)?, Vec::new());
        train::<P>(&cuda, &stars_with("", "")?, (0, 5), |_| traffic.push(cuda.traffic()))?;
        assert_eq!(traffic[1], traffic[4]);
        Ok(())
    }
    env::var_os("FLATWORK_CUDA").map_or(Ok(()), |_| check::<TwoLayers<Gcn<f32>>>().and(check::<TwoLayers<Gat<f32>>>()))
}

fn check_cora<P: Classifier<f32>>(least: f32) -> Result<()> {
    let Some(folder) = env::var_os("FLATWORK_DATA") else {
        // Not `eprintln!`, which the test harness captures.
        stderr().write_all(b"skipped the real-data test of cora: FLATWORK_DATA is not set\n").unwrap();
        return Ok(());
    };
    let data = Citations::read(&Path::new(&folder).join("cora"))?;
    let accuracies = (0..10).map(|seed| Ok(train::<P>(&Cpu::new(), &data, (seed, P::EPOCHS), drop)?.test_accuracy));
    let mean = accuracies.sum::<Result<f32>>()? / 10.0;
    assert!(mean >= least, "{mean}");
    Ok(())
}

#[test]
#[ignore = "trains ten models"]
fn gcn_classifies_cora() -> Result<()> {
    check_cora::<TwoLayers<Gcn<f32>>>(0.81)
}

#[test]
#[ignore = "trains ten models"]
fn gat_classifies_cora() -> Result<()> {
    check_cora::<TwoLayers<Gat<f32>>>(0.82)
}
