//! What all formats share: compression, encodings, line ends, and parsing in parallel.

use crate::{assert_error, read};
use flatwork::ErrorKind::{Io, Parse};
use flatwork::io::{read_edge_list, read_matrix_market, read_svmlight};
use niffler::{Format, Level};
use std::io::Write;

const COMPRESSIONS: [Format; 3] = [Format::Gzip, Format::Bzip, Format::Zstd];
const EDGES: &str = "1,Zoë\n2,Ann\n";

fn compress(format: Format, text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    niffler::get_writer(Box::new(&mut bytes), format, Level::One).unwrap().write_all(text).unwrap();
    bytes
}

#[track_caller]
fn assert_reads_as_edges(bytes: impl AsRef<[u8]>) {
    let graph = read(read_edge_list, bytes).unwrap();
    assert_eq!(format!("{:?}", graph.ids), r#"["1", "Zoë", "2", "Ann"]"#);
    assert_eq!(graph.neighbors.to_vec(), [vec![1], vec![], vec![3], vec![]]);
}

#[test]
fn compression_is_told_from_the_contents_and_may_have_several_members() {
    for format in COMPRESSIONS {
        assert_reads_as_edges(compress(format, EDGES.as_bytes()));
        assert_reads_as_edges(EDGES.as_bytes().chunks(4).flat_map(|part| compress(format, part)).collect::<Vec<_>>());
    }
}

#[test]
fn a_stream_cut_anywhere_is_an_error() {
    for format in COMPRESSIONS {
        let whole = compress(format, EDGES.as_bytes());
        for length in 1..whole.len() {
            let error = read(read_edge_list, &whole[..length]).unwrap_err();
            // Fewer than five bytes are taken for text.
            assert_eq!(error.kind(), if length < 5 { Parse } else { Io }, "{format:?} cut at {length}: {error}");
        }
        assert_error(read(read_edge_list, &whole[..whole.len() - 1]), Io, 1, "cut short");
    }
}

#[test]
fn a_wrong_checksum_is_an_error() {
    let mut bytes = compress(Format::Gzip, EDGES.as_bytes());
    *bytes.iter_mut().nth_back(6).unwrap() ^= 1;
    assert_error(read(read_edge_list, bytes), Io, 1, "checksum");
}

#[test]
fn plain_files_may_be_tiny_or_start_like_bzip2() {
    assert_eq!(read(read_svmlight::<i32>, "7").unwrap().labels.to_vec(), [7]);
    assert_eq!(read(read_edge_list, "1 2").unwrap().neighbors.to_vec(), [vec![1], vec![]]);
    assert_eq!(read(read_edge_list, "BZ,MX,1").unwrap().ids.name(0), "BZ");
}

#[test]
fn unreadable_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let xz = folder.path().join("edges.xz");
    std::fs::write(&xz, b"\xfd7zXZ\0\0").unwrap();
    for path in [folder.path(), &folder.path().join("absent"), &xz] {
        let error = read_edge_list(path).unwrap_err();
        assert_eq!(error.kind(), Io);
        assert!(error.message().starts_with(&format!("{}: cannot be read", path.display())), "{error}");
    }
}

#[test]
fn a_byte_order_mark_gives_the_encoding() {
    let marked = format!("\u{feff}{EDGES}");
    assert_reads_as_edges(&marked);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<_> = marked.encode_utf16().flat_map(to_bytes).collect();
        assert_reads_as_edges(&bytes);
        assert_reads_as_edges(compress(Format::Gzip, &bytes));
    }
    assert_reads_as_edges([b"# Latin-1: Zo\xeb\n", EDGES.as_bytes()].concat());
}

#[test]
fn any_line_end_counts_once_wherever_a_block_ends() {
    for end in ["\n", "\r\n", "\r"] {
        assert_reads_as_edges(EDGES.replace('\n', end));
        // One of the indents puts each byte of a line end last in a block.
        for indent in ["", " ", "  "] {
            let text = format!("{indent}{}oops", format!("1{end}").repeat(140_000));
            assert_error(read(read_svmlight::<u8>, text), Parse, 140_001, "`oops`");
        }
    }
}

#[test]
fn results_and_errors_do_not_depend_on_the_threads() {
    let lines = 50_000;
    let file = |claimed: usize, faulty: &[usize]| {
        let line = |line: usize| match line {
            _ if faulty.contains(&line) => format!("1 1 fault{line}\n"),
            _ if line.is_multiple_of(10) => "% every tenth line is a comment\n".to_owned(),
            _ => format!("{:>9} {:>9} 0.{line}\n", 1 + line % 999, 1 + line % 7),
        };
        format!("%%MatrixMarket matrix coordinate real general\n999 7 {claimed}\n")
            + &(3..=lines).map(line).collect::<String>()
    };
    let entries = lines - 2 - lines / 10;
    let (good, faulty, surplus) =
        (file(entries, &[]), file(entries, &[19_001, 22_001, 49_001]), file(entries - 9, &[]));
    let expected = read(read_matrix_market::<f32>, &good).unwrap();
    assert_eq!(expected.rows.concat().len(), 999 * 7);
    for threads in [1, 2, 7, 64] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            assert_eq!(read(read_matrix_market, &good).unwrap(), expected);
            assert_error(read(read_matrix_market::<f32>, &faulty), Parse, 19_001, "`fault19001`");
            assert_error(read(read_matrix_market::<f32>, &surplus), Parse, 49_991, "but there are");
        });
    }
}
