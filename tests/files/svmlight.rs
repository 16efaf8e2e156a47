use crate::{assert_error, read, scrambled};
use flatwork::ErrorKind::{Limit, Parse};
use flatwork::io::{Dataset, read_svmlight};

fn dataset(text: &str) -> Dataset<f64> {
    read(read_svmlight, text).unwrap()
}

#[test]
fn an_index_is_its_column() {
    let data = dataset("+1 1:0.5 3:2\n-1\n2.5 2:0");
    assert_eq!(data.labels.to_vec(), [1.0, -1.0, 2.5]);
    assert_eq!(data.features.rows.to_vec(), [vec![(1, 0.5), (3, 2.0)], vec![], vec![(2, 0.0)]]);
    assert_eq!((data.features.columns, data.query_ids), (4, None));
    assert_eq!(dataset("1 0:1").features.columns, 1);
    assert_eq!(dataset("1 4294967295:1").features.columns, 1 << 32);
}

#[test]
fn indices_are_sorted_and_duplicates_add_within_a_row() {
    assert_eq!(dataset("1 7:1 2:2 7:4\n1 7:8").features.rows.to_vec(), [vec![(2, 2.0), (7, 5.0)], vec![(7, 8.0)]]);
}

#[test]
fn query_ids_are_kept() {
    let data = dataset("3 qid:18446744073709551615 1:1\n2 QID:7 1:2");
    assert_eq!(data.query_ids.unwrap().to_vec(), [u64::MAX, 7]);
    assert_eq!(data.features.rows.to_vec(), [[(1, 1.0)], [(1, 2.0)]]);
}

#[test]
fn loose_writing_changes_nothing() {
    assert_eq!(dataset("# about\n\n  1\t1:+2.0   03:4e0 # 5:6\n \n-1 2:1#tight\n\n"), dataset("1 1:2 3:4\n-1 2:1"));
}

#[test]
fn a_file_may_have_no_rows_but_not_no_bytes() {
    assert_error(read(read_svmlight::<f64>, ""), Parse, 1, "the file is empty");
    for text in ["\n", "# nothing\n"] {
        let data = dataset(text);
        assert_eq!((data.labels.len(), data.features.rows.len(), data.features.columns), (0, 0, 0));
    }
}

#[test]
fn faults_name_their_line() {
    for (line, cause) in [
        ("cat 1:1", "label `cat` is not a number"),
        ("1,3 1:1", "multilabel files are not supported"),
        (" 1:1 2:1", "has no label before it"),
        ("1 1:3,5", "value `3,5` is not a number"),
        ("1 1: 2", "value is missing"),
        ("1 1:2 3", "expected `index:value`, found `3`"),
        ("1 1:2:3", "value `2:3` is not a number"),
        ("1 :2", "index is missing"),
        ("1 -1:2", "index `-1` is negative"),
        ("1 1.5:2", "index `1.5` is not an integer"),
        ("1 qid:a", "qid `a` is not a number"),
        ("1 qid:1 qid:2", "more than one `qid:`"),
        ("1 qid:1 1:1", "either every line has a `qid:`, or none has"),
        ("1 4:3e38 4:3e38", "sum of the values at index 4 does not fit f32"),
    ] {
        assert_error(read(read_svmlight::<f32>, format!("1 1:1\n# comment\n{line}\n1 1:1\n")), Parse, 3, cause);
    }
    assert_error(read(read_svmlight::<f32>, "1 4294967296:1"), Limit, 1, "past the limit of 4294967295");
    assert_error(read(read_svmlight::<u8>, "-1 1:1"), Parse, 1, "label `-1` is negative");
}

#[test]
fn rows_may_be_longer_than_a_block() {
    let row = |len: usize| (0..len).map(|at| (at as u32, scrambled(at))).collect::<Vec<_>>();
    let rows = [row(3), row(40_000), row(0), row(15_000)];
    let pairs = |row: &[(u32, u64)]| row.iter().map(|(index, value)| format!(" {index}:{value}")).collect::<String>();
    let text: String = rows.iter().enumerate().map(|(label, row)| format!("{label}{}\n", pairs(row))).collect();
    let data = read(read_svmlight::<u64>, text).unwrap();
    assert_eq!(data.features.rows.to_vec(), rows);
    assert_eq!((data.labels.to_vec(), data.features.columns), (vec![0, 1, 2, 3], 40_000));
}
