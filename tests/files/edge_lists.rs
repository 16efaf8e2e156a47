use crate::{assert_error, read, scrambled};
use flatwork::ErrorKind::Parse;
use flatwork::io::{Graph, Header, read_edge_list, read_edge_list_with};
use std::collections::BTreeSet;

fn graph(text: &str) -> Graph {
    read(read_edge_list, text).unwrap()
}

fn told(header: Header, text: &str) -> Graph {
    read(|path| read_edge_list_with(path, header), text).unwrap()
}

fn names(graph: &Graph) -> Vec<&str> {
    (0..graph.ids.len() as u32).map(|node| graph.ids.name(node)).collect()
}

#[test]
fn edges_stay_as_written_in_sorted_rows() {
    let g = graph("30 7 0.5\n7 7 1\n30 5 2\n30 7 -3\n");
    assert_eq!(names(&g), ["5", "7", "30"]);
    assert_eq!(g.neighbors.to_vec(), [vec![], vec![1], vec![0, 1, 1]]);
    assert_eq!(g.weights.unwrap().to_vec(), [vec![], vec![1.0], vec![2.0, 0.5, -3.0]]);
    assert_eq!(graph("1 2").weights, None);
    assert!(graph("# no edges\n").ids.is_empty());
}

#[test]
fn loose_writing_changes_nothing() {
    for text in [
        "1\t2\t0.5\n2\t3\t4",
        "1;2;0.5\n2;3;4",
        "1, 2, 0.5\n 2 ,3 ,4 ",
        "  1   2  .5\n2 3 +4e0\t",
        "1,2,0.5,,\n,,,,\n2,3,4,,",
        "\"1\",\"2\",\"0.5\"\n\"2\",\"3\",\"4\"",
        "% a, b\n1 2 0.5 # one; two\n\n# between\n2 3 4 #two",
        "1,2,0.5 # one\n2,3,4",
        "1 2 0.5 1700000000\n2 3 4 1700000001",
    ] {
        assert_eq!(graph(text), graph("1 2 0.5\n2 3 4"), "{text}");
    }
}

#[test]
fn integer_ids_are_in_numeric_order_however_large() {
    let g = graph("18446744073709551615 10\n9 3000000000");
    assert_eq!(names(&g), ["9", "10", "3000000000", "18446744073709551615"]);
    assert_eq!(g.neighbors.to_vec(), [vec![2], vec![], vec![], vec![1]]);
    assert_eq!(["10", "010", "11", "ten"].map(|name| g.ids.index(name)), [Some(1), Some(1), None, None]);

    let g = graph("007 -3\n7.0 118446744073709551616\n1e+05 7");
    assert_eq!(names(&g), ["-3", "007", "1e+05", "118446744073709551616"]);
    assert_eq!(g.neighbors.to_vec(), [vec![], vec![0, 3], vec![1], vec![]]);
}

#[test]
fn names_are_in_order_of_appearance() {
    let g = told(Header::Absent, "Zoë,\"Doe, \"\"J\"\"\"\nFlat #2,10\n010,Zoë\n\"#tag\",10");
    assert_eq!(names(&g), ["Zoë", "Doe, \"J\"", "Flat #2", "10", "010", "#tag"]);
    assert_eq!(g.neighbors.to_vec(), [vec![1], vec![], vec![3], vec![], vec![0], vec![3]]);
    assert_eq!(["Zoë", "010", "zoë"].map(|name| g.ids.index(name)), [Some(0), Some(4), None]);
}

#[test]
fn separators_have_an_order() {
    assert_eq!(names(&told(Header::Absent, "a;b,c d\te")), ["a;b,c d", "e"]);
    assert_eq!(names(&told(Header::Absent, "a;b,c d")), ["a", "b,c d"]);
    assert_eq!(names(&told(Header::Absent, "b,c d")), ["b", "c d"]);
    assert_eq!(names(&told(Header::Absent, "\"b,c\" d")), ["b,c", "d"]);
}

#[test]
fn titles_and_headers_are_listed() {
    for leading in
        [&["from to"][..], &["2024 votes; all, sorted", "-----", "Node1 Node2"], &["Votes 2024", "Edge list", "u v"]]
    {
        let g = graph(&format!("# comment\n{}\n\n1 2\n2 3\n3 1\n", leading.join("\n")));
        assert_eq!(g.skipped, leading);
        assert_eq!(g.neighbors.to_vec(), [[1], [2], [0]]);
    }
    assert_eq!(graph("a,b,weight,time\n1,2,3,5").weights.unwrap().concat().to_vec(), [3.0]);
}

#[test]
fn a_header_with_the_usual_names_orders_the_columns() {
    let expected = graph("1 2 0.5\n2 3 4");
    for text in ["km,Target,Source\n0.5,2,1\n4,3,2", "weight;kind;to;id;from\n0.5;road;2;10;1\n4;rail;3;11;2"] {
        assert_eq!(Graph { skipped: vec![], ..graph(text) }, expected);
    }
    assert_eq!(graph("u,v,kind\n1,2,road").weights, None);
    assert_eq!(graph("id,source,target\n7,1,2").weights, None);
}

/// The first lines of a table are split by the general rules, and later ones by a faster path where it applies.
#[test]
fn a_line_reads_the_same_early_and_late() {
    let fields = ["7", "07", "-7", "7x", "x7", "7.0", "1e3", "7 8", " 7", "", "#7", "7#", "7%", "7 # c", "\"7\"", "é"];
    for (separator, filler, header) in
        [(",", "1", None), (" ", "1", None), ("\t", "a", None), (";", "a", Some(Header::Absent))]
    {
        let rest = format!("{filler}{separator}{filler}{separator}1\n").repeat(200);
        let outcome = |text: String| {
            let result =
                read(|path| header.map_or_else(|| read_edge_list(&path), |h| read_edge_list_with(&path, h)), text);
            result.map_err(|error| error.message().splitn(2, ": ").last().unwrap().to_owned())
        };
        for (column, field) in (0..3).flat_map(|column| fields.map(|field| (column, field))) {
            let mut row = ["5"; 3];
            row[column] = field;
            let (line, (first, others)) = (row.join(separator), rest.split_once('\n').unwrap());
            assert_eq!(outcome(format!("{first}\n{line}\n{others}")), outcome(format!("{rest}{line}")), "{line}");
        }
    }
}

#[test]
fn one_column_of_numbers_tells_a_header_from_names() {
    let g = graph("from,to,km\nOslo,Lima,11000");
    assert_eq!((names(&g), &g.skipped[..]), (vec!["Oslo", "Lima"], &["from,to,km".to_owned()][..]));
    assert_eq!(names(&graph("Oslo,Lima,11000")), ["Oslo", "Lima"]);
    assert_eq!(names(&graph("Oslo,Lima,NaN\nLima,Oslo,3")), ["Oslo", "Lima"]);
    assert_eq!(names(&graph("ann 5\nbob 5")), ["ann", "5", "bob"]);
}

#[test]
fn the_caller_says_whether_names_have_a_header() {
    let text = "# flights\nfrom,to\nOslo,Lima\n";
    assert_error(read(read_edge_list, text), Parse, 2, "`from,to` may be a header or data");
    assert_eq!(names(&told(Header::Present, text)), ["Oslo", "Lima"]);
    assert_eq!(names(&told(Header::Absent, text)), ["from", "to", "Oslo", "Lima"]);
    assert_eq!(told(Header::Present, "Flights\nfrom,to\nOslo,Lima").skipped, ["Flights", "from,to"]);
    assert_eq!(names(&told(Header::Present, "0,1\n5,6")), ["5", "6"]);
    assert_error(read(read_edge_list, "ann bob\nbob cat\ncat 7"), Parse, 1, "may be a header or data");
}

#[test]
fn faults_name_their_line() {
    for (text, line, cause) in [
        ("1 2\n2 3\n4", 3, "expected 2 fields separated by spaces, but `4` has 1"),
        ("1,2\n2,3,4\n3,4", 2, "expected 2 fields separated by commas"),
        ("1\t2\n2 3\n3\t4", 2, "separated by tabs"),
        ("3\n1 2\n2 3", 1, "`3` has 1"),
        ("1 2\n1 2 0.5\n2 3 1", 1, "expected 3 fields"),
        ("no edges here!\n", 1, "may be a header or data"),
        ("1\n2\n", 1, "expected 2 fields"),
        ("1;2;3,5\n2;3;4", 1, "weight `3,5` is not a number"),
        ("1 2 3,5\n2 3 4,5", 1, "no decimal commas"),
        ("1,2,3,5\n2,3,4,5", 1, "may hold a decimal comma"),
        ("1,\t2\n2,\t3", 1, "a file has one separator"),
        ("1 2 1\n2 3 heavy\n3 4 1", 2, "weight `heavy` is not a number"),
        ("1,2,1\n2,,1\n3,4,1", 2, "id in field 2 is missing"),
        ("NA 2\n2 3\n3 4", 1, "id `NA` is not an exact integer"),
        ("u,v\nn/a,2\n2,3\n3,4\n4,5", 2, "id `n/a` is not an exact integer"),
        ("u,v,km\na,b,n/a\nb,c,3\nc,d,4", 2, "weight `n/a` is not a number"),
        ("u,v,km\na,b,\nb,c,3\nc,d,4", 2, "expected 3 fields"),
        ("u;v;km\na;b;3,5\nb;c;4,5", 2, "weight `3,5` is not a number"),
        ("u,v,weight\n1,2,heavy", 2, "weight `heavy` is not a number"),
        ("1,2\n#N/A,3\n3,4", 2, "id `#N/A` is not an exact integer"),
        ("1x 2\n2 3\n3 4", 1, "id `1x` is not an exact integer"),
        ("u v\n1 2\n2 3\nu v\n3 4", 4, "id `u` is not an exact integer"),
        ("1 2\n2 3.5", 2, "id `3.5` is not an exact integer"),
        ("1,2\n2,1.23457E+11", 2, "not an exact integer"),
        (",source,target\n0,5,6\n1,6,7", 1, "no field for one of the columns"),
        ("source\ttarget\n0\t5\t6\n1\t6\t7", 1, "no field for one of the columns"),
        ("1,a\n2,\"b\n3,c", 2, "is not closed"),
        ("1,a\n2,\"b\"c\n3,c", 2, "after a closing quote"),
        ("1,a\n2,#b\n3,c", 2, "would be a comment"),
        ("1,a\n2,b\0", 2, "control character"),
    ] {
        assert_error(read(read_edge_list, text), Parse, line, cause);
    }
    assert_error(read(read_edge_list, b"1,Ann\n2,Zo\xeb\n"), Parse, 2, "is not UTF-8");
}

#[test]
fn long_files_are_numbered_as_short_ones() {
    for (stretch, prefix) in [(1, ""), (3, ""), (1 << 40, ""), (1, "n"), (1, "n23456"), (1, "n2345678901234")] {
        let node = |mention| format!("{prefix}{}", scrambled(mention) % 3000 * stretch);
        let edges: Vec<_> = (0..40_000).map(|edge| (node(2 * edge), node(2 * edge + 1), edge as f64)).collect();
        let g = graph(&edges.iter().map(|(from, to, weight)| format!("{from} {to} {weight}\n")).collect::<String>());

        let mut seen = BTreeSet::new();
        let mut order: Vec<_> =
            edges.iter().flat_map(|edge| [&*edge.0, &*edge.1]).filter(|&id| seen.insert(id)).collect();
        order.sort_by_key(|name| name.parse::<u64>().ok());
        assert_eq!(names(&g), order);

        let index = |name| g.ids.index(name).unwrap();
        let mut expected = vec![vec![]; order.len()];
        edges.iter().for_each(|(from, to, weight)| expected[index(from) as usize].push((index(to), *weight)));
        expected.iter_mut().for_each(|row| row.sort_by_key(|edge| edge.0));
        let (targets, weights): (Vec<Vec<_>>, Vec<Vec<_>>) =
            expected.into_iter().map(|row| row.into_iter().unzip()).unzip();
        assert_eq!((g.neighbors.to_vec(), g.weights.unwrap().to_vec()), (targets, weights));
    }
}

#[test]
fn undirected_has_both_directions_once_with_the_greatest_weight() {
    let g = graph("0 1 2\n1 0 5\n0 1 3\n2 1 7\n3 3 9").undirected();
    assert_eq!(g.neighbors.to_vec(), [vec![1], vec![0, 2], vec![1], vec![]]);
    assert_eq!(g.weights.as_ref().unwrap().to_vec(), [vec![5.0], vec![5.0, 7.0], vec![7.0], vec![]]);
    assert_eq!(g.undirected(), g);
}
