//! The examples' programs on public graphs and matrices, from the folder that `FLATWORK_DATA` names. The expected
//! figures come from NetworkX and SciPy.

mod data;
#[path = "../examples/graph/network.rs"]
mod network;
#[path = "../examples/spmv/program.rs"]
mod spmv;

use data::find;
use flatwork::io::read_matrix_market;
use flatwork::{Result, compile};

/// The `graph` example prints each of these lines.
fn check_report(file: &str, expected: &[&str]) -> Result<()> {
    let Some(path) = find(file) else { return Ok(()) };
    let report = network::Network::read(&path)?.report(&flatwork::Cpu::new())?;
    for line in expected {
        assert!(report.iter().any(|actual| actual == line), "{line:?} is not in {report:#?}");
    }
    Ok(())
}

/// ‖A·x‖ to ten digits, for x[i] = 1 + i % 7.
fn check_product(file: &str, expected: &str) -> Result<()> {
    let Some(path) = find(file) else { return Ok(()) };
    let a = read_matrix_market(path)?;
    let x: Vec<f64> = (0..a.columns).map(|i| (1 + i % 7) as f64).collect();
    let norm = compile(|a, x| spmv::spmv(a, x).norm())?.run((&a.rows, &x))?;
    assert_eq!(format!("{norm:.9e}"), expected);
    Ok(())
}

#[test]
fn graph_of_wiki_vote() -> Result<()> {
    let expected = [
        "7115 nodes and 103689 edges",
        "highest PageRank: 4037 at 4.6072e-3, 15 at 3.6799e-3, 6634 at 3.5869e-3",
        "triangles: 608389",
        "components: 24, the largest of 7066 nodes",
        "search from 3: 2316 nodes, to depth 5",
    ];
    check_report("graphs/wiki-Vote.txt", &expected)
}

#[test]
fn graph_of_enron() -> Result<()> {
    let expected = [
        "36692 nodes and 367662 edges",
        "highest PageRank: 5038 at 1.3728e-2, 273 at 3.2639e-3, 140 at 3.0225e-3",
        "triangles: 727044",
        "components: 1065, the largest of 33696 nodes",
        "search from 0: 33696 nodes, to depth 9",
    ];
    check_report("graphs/email-Enron.txt.gz", &expected)
}

#[test]
fn graph_of_slashdot() -> Result<()> {
    let expected = [
        "82168 nodes and 948464 edges",
        "highest PageRank: 2494 at 2.1199e-3, 398 at 1.9589e-3, 381 at 1.8176e-3",
        "triangles: 602592",
        "components: 1, the largest of 82168 nodes",
        "search from 0: 82168 nodes, to depth 8",
    ];
    check_report("graphs/soc-Slashdot0902.txt.gz", &expected)
}

#[test]
fn forest_of_memplus() -> Result<()> {
    check_report("matrices/memplus.mtx.gz", &["minimum spanning forest: 17752 edges, weighing 7.475532667e0"])
}

#[test]
fn forest_of_bcsstk13() -> Result<()> {
    check_report("matrices/bcsstk13.mtx", &["minimum spanning forest: 2002 edges, weighing 9.855441974e9"])
}

#[test]
fn forest_of_cryg2500() -> Result<()> {
    check_report("matrices/cryg2500.mtx", &["minimum spanning forest: 2499 edges, weighing 5.466960542e4"])
}

#[test]
fn product_with_memplus() -> Result<()> {
    check_product("matrices/memplus.mtx.gz", "1.735639157e1")
}

#[test]
fn product_with_bcsstk13() -> Result<()> {
    check_product("matrices/bcsstk13.mtx", "1.584670162e13")
}

#[test]
fn product_with_cryg2500() -> Result<()> {
    check_product("matrices/cryg2500.mtx", "6.566498256e4")
}
