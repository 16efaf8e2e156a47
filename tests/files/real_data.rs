//! Public samples and data sets, from the folder that `FLATWORK_DATA` names.

use flatwork::ErrorKind;
use flatwork::io::{read_edge_list, read_matrix_market, read_ratings, read_svmlight};
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::{env, fs};

fn data(test: &str) -> Option<PathBuf> {
    let folder = env::var_os("FLATWORK_DATA").map(PathBuf::from);
    if folder.is_none() {
        // Not `eprintln!`, which the test harness captures.
        _ = writeln!(stderr(), "skipped the real-data test of {test}: FLATWORK_DATA is not set");
    }
    folder
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match path.is_dir() {
        true => fs::read_dir(path).unwrap().flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        false => vec![path.to_owned()],
    }
}

#[test]
fn matrix_market_samples() {
    let Some(data) = data("Matrix Market samples") else { return };
    let (mut invalid, mut complex, mut valid, mut twins) = (0, 0, 0, 0);
    for path in files_under(&data.join("formats/matrix-market")).iter().filter(|path| !path.ends_with("LICENSE.txt")) {
        let (result, folder) = (read_matrix_market::<f64>(path), path.parent().unwrap());
        let text = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        if folder.ends_with("invalid") {
            let error = result.expect_err(&text);
            assert!(error.kind() == ErrorKind::Parse && error.message().contains(", line "), "{error}");
            invalid += 1;
        } else if text.lines().next().unwrap().contains(" complex ") {
            assert!(result.unwrap_err().message().ends_with("line 1: complex matrices are not supported"));
            complex += 1;
        } else {
            let matrix = result.unwrap();
            let general = folder.join(format!("{}_general.mtx", path.file_stem().unwrap().display()));
            if general.exists() {
                assert_eq!(matrix, read_matrix_market(general).unwrap(), "{}", path.display());
                twins += 1;
            }
            valid += 1;
        }
    }
    assert_eq!((invalid, complex, valid, twins), (31, 14, 59, 6));
}

#[test]
fn svmlight_samples() {
    let Some(data) = data("svmlight samples") else { return };
    let valid = read_svmlight::<f64>(data.join("formats/svmlight/svmlight_classification.txt")).unwrap();
    assert_eq!((valid.labels.to_vec(), valid.features.rows.concat().len()), (vec![1.0, 2.0, 3.0], 6));
    let error = read_svmlight::<f64>(data.join("formats/svmlight/svmlight_invalid.txt")).unwrap_err();
    assert!(error.message().contains("svmlight_invalid.txt, line 1: the label"), "{error}");
}

#[test]
fn graphs() {
    let Some(data) = data("graph sizes") else { return };
    // Nodes, edges, and edges of the undirected graph, as NumPy counts them.
    for (name, expected) in [
        ("graphs/wiki-Vote.txt", (7_115, 103_689, 100_762)),
        ("graphs/email-Enron.txt.gz", (36_692, 367_662, 183_831)),
        ("graphs/soc-Slashdot0902.txt.gz", (82_168, 948_464, 504_230)),
        ("cora/cora.edges", (2_708, 5_278, 5_278)),
    ] {
        let graph = read_edge_list(data.join(name)).unwrap();
        let undirected = graph.undirected().neighbors.concat().len() / 2;
        assert_eq!((graph.ids.len(), graph.neighbors.concat().len(), undirected), expected, "{name}");
        assert_eq!(graph.skipped, Vec::from_iter(name.contains("wiki").then_some("FromNodeId\tToNodeId")));
    }
}

#[test]
fn matrices() {
    let Some(data) = data("matrix sizes") else { return };
    // The side, the entries and ‖A·x‖ for x[i] = 1 + i % 7, as SciPy has them.
    for (name, side, entries, norm) in [
        ("memplus.mtx.gz", 17_758, 126_150, 1.735639157e1),
        ("bcsstk13.mtx", 2_003, 83_883, 1.584670162e13),
        ("cryg2500.mtx", 2_500, 12_349, 6.566498256e4),
    ] {
        let a = read_matrix_market::<f64>(data.join("matrices").join(name)).unwrap();
        assert_eq!((a.rows.len(), a.columns, a.rows.concat().len()), (side, side, entries), "{name}");
        let dot = |row: Vec<(u32, f64)>| row.iter().map(|&(column, a)| a * f64::from(1 + column % 7)).sum::<f64>();
        let found = a.rows.iter().map(|row| dot(row).powi(2)).sum::<f64>().sqrt();
        assert!((found / norm - 1.0).abs() < 1e-9, "{name}: {found}");
    }
}

#[test]
fn training_sets() {
    let Some(data) = data("training set sizes") else { return };
    // Rows, columns, entries and positive labels, as scikit-learn counts them.
    for (name, expected) in [
        ("classification/adult.trn.bz2", (32_561, 123, 451_592, 7_841)),
        ("classification/adult.tst.bz2", (16_281, 123, 225_732, 3_846)),
        ("classification/agaricus.txt.test", (1_611, 127, 35_442, 776)),
        ("classification/agaricus.txt.train", (6_513, 127, 143_286, 3_140)),
        ("classification/heart_scale", (270, 14, 3_378, 120)),
        ("classification/reuters.trn.bz2", (7_770, 8_316, 339_837, 538)),
        ("classification/reuters.tst.bz2", (3_299, 8_316, 136_821, 179)),
        ("cora/cora.svm", (2_708, 1_434, 49_216, 2_357)),
    ] {
        let set = read_svmlight::<f32>(data.join(name)).unwrap();
        let (rows, positive) = (&set.features.rows, set.labels.iter().filter(|&label| label > 0.0).count());
        assert_eq!((rows.len(), set.features.columns, rows.concat().len(), positive), expected, "{name}");
    }
}

#[test]
fn rating_table() {
    let Some(data) = data("the rating table's sizes") else { return };
    let ratings = read_ratings::<f32>(data.join("ratings/ratings.csv")).unwrap();
    assert_eq!((ratings.entries.len(), ratings.users.len(), ratings.items.len()), (100_836, 610, 9_724));
    assert_eq!(ratings.to_matrix().unwrap().rows.concat().len(), 100_836);
    assert_eq!(ratings.skipped, ["userId,movieId,rating,timestamp"]);
}
