//! What is written reads back, and what would not is refused.

use crate::scrambled;
use flatwork::io::*;
use flatwork::{ErrorKind, Num, PArray, Result};
use std::{fs, path::Path};

/// Writes a file called `name`, and reads it.
fn rewritten<R>(name: &str, write: impl Fn(&Path) -> Result<()>, read: impl Fn(&Path) -> Result<R>) -> Result<R> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    write(&path).map(|()| read(&path).unwrap())
}

/// They are compared as printed, so that NaN equals NaN and −0 does not equal 0.
fn check_matrix<T: Num>(name: &str, features: Matrix<T>) {
    let read = rewritten(name, |path| write_matrix_market(path, &features), |path| read_matrix_market::<T>(path));
    assert_eq!(format!("{:?}", read.unwrap()), format!("{features:?}"), "{name}");
    let labels = features.rows.iter().map(|row| row.first().map_or(T::default(), |entry| entry.1)).collect();
    let query_ids = Some(PArray::from_fn(features.rows.len(), scrambled)).filter(|ids| ids.len() % 2 == 1);
    let data = Dataset { features, labels, query_ids };
    let mut read = rewritten(name, |path| write_svmlight(path, &data), |path| read_svmlight::<T>(path)).unwrap();
    read.features = read.features.with_columns(data.features.columns);
    assert_eq!(format!("{read:?}"), format!("{data:?}"), "{name}");
}

fn column<T: Num>(values: &[T]) -> Matrix<T> {
    Matrix { rows: values.iter().map(|&value| vec![(u32::MAX - 1, value)]).collect(), columns: u32::MAX as usize }
}

#[test]
fn every_number_reads_back_to_the_bit() {
    check_matrix("a", column(&[0.1, -0.0, f64::MAX, 5e-324, f64::NAN, f64::NEG_INFINITY, 1.0 / 3.0]));
    check_matrix("a", column(&[0.1, f32::MAX, 1e-45, 16_777_216.0]));
    check_matrix("a", column(&[u64::MAX, 0]));
    check_matrix("a", column(&[i64::MIN]));
    check_matrix("a.gz", column::<f32>(&[]));
}

#[test]
fn the_name_chooses_the_compression_of_every_block() {
    let rows = PArray::from_fn(70_000, |i| if i % 64 == 0 { vec![(1, i as i32), (4, -1)] } else { vec![] });
    let matrix = Matrix { rows, columns: 9 };
    for (name, magic) in [("a.mtx", &b"%%"[..]), ("a.GZ", b"\x1f\x8b"), ("a.bz2", b"BZh"), ("a.zst", b"\x28\xb5")] {
        let bytes = rewritten(name, |path| write_matrix_market(path, &matrix), |path| Ok(fs::read(path).unwrap()));
        assert!(bytes.unwrap().starts_with(magic), "{name}");
        check_matrix(name, matrix.clone());
    }
}

fn rewritten_graph(graph: &Graph) -> Result<Graph> {
    rewritten("g", |path| write_edge_list(path, graph), |path| read_edge_list_with(path, Header::Absent))
}

fn cycle(names: &[&str]) -> Graph {
    let neighbors = PArray::from_fn(names.len(), |node| vec![((node + 1) % names.len()) as u32]);
    Graph { neighbors, weights: None, ids: Ids::from_names(names).unwrap(), skipped: vec![] }
}

#[test]
fn a_graph_from_a_file_keeps_its_numbering() {
    for prefix in ["", "-", "n"] {
        let line = |i| format!("{prefix}{} {prefix}{} {i}.5\n", 1 + scrambled(i) % 90, 1 + scrambled(i + 500) % 90);
        let graph = crate::read(read_edge_list, String::from_iter((0..200).map(line))).unwrap();
        assert_eq!(rewritten_graph(&graph).unwrap(), graph);
    }
    let graph = Graph { ids: Ids::numbered(3), ..cycle(&["a", "b", "c"]) };
    assert_eq!(rewritten("g", |path| write_edge_list(path, &graph), |path| read_edge_list(path)).unwrap(), graph);
    assert_eq!(rewritten_graph(&cycle(&[])).unwrap(), cycle(&[]));
}

#[test]
fn odd_ids_are_quoted_or_refused() {
    let odd = cycle(&["BZh9", "#1", "%", "a, b; c", "\"x\"", "1 # 2", "Zoë", "\u{feff}z", "7", "007", "#N/A", "1,5"]);
    assert_eq!(rewritten_graph(&odd).unwrap(), odd);
    for (name, cause) in
        [("a\tb", "control"), (" a", "white space"), ("", "nothing but"), (";", "nothing but"), ("007", "same integer")]
    {
        let error = rewritten_graph(&cycle(&["7", name])).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    assert_eq!(Ids::from_names(["a", "b", "a"]).unwrap_err().message(), "the id `a` is given twice");
}

#[test]
fn a_refused_write_leaves_the_earlier_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    fs::write(&path, "earlier").unwrap();
    let (graph, matrix) = (cycle(&["a", "b"]), column(&[1.0]));
    let with_neighbors = |rows: [Vec<u32>; 2]| Graph { neighbors: rows.into(), ..graph.clone() };
    let data = Dataset { features: matrix.clone(), labels: PArray::default(), query_ids: None };
    let refusals = [
        (write_matrix_market(&path, &Matrix { columns: 2, ..matrix.clone() }), ErrorKind::OutOfBounds),
        (write_matrix_market(&path, &Matrix { columns: 1 << 32, ..matrix.clone() }), ErrorKind::Limit),
        (write_matrix_market(path.with_extension("xz"), &matrix), ErrorKind::Limit),
        (write_matrix_market(path.join("below"), &matrix), ErrorKind::Io),
        (write_svmlight(&path, &data), ErrorKind::Shape),
        (write_edge_list(&path, &with_neighbors([vec![0], vec![]])), ErrorKind::Shape),
        (write_edge_list(&path, &with_neighbors([vec![1], vec![2]])), ErrorKind::OutOfBounds),
        (write_edge_list(&path, &Graph { ids: Ids::numbered(3), ..graph.clone() }), ErrorKind::Shape),
        (write_edge_list(&path, &Graph { weights: Some([vec![1.0, 2.0], vec![]].into()), ..graph }), ErrorKind::Shape),
    ];
    for (result, kind) in refusals {
        let error = result.unwrap_err();
        assert!(error.kind() == kind && error.message().contains("cannot be written"), "{error}");
    }
    assert_eq!((fs::read_to_string(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), ("earlier".into(), 1));
}
