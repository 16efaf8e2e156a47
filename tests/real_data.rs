//! The examples' programs on public graphs and matrices, from the folder that `FLATWORK_DATA` names. The expected
//! figures come from NetworkX and SciPy.

#[path = "../examples/pagerank/program.rs"]
mod pagerank;
#[path = "../examples/spmv/program.rs"]
mod spmv;

use flatwork::io::{read_edge_list, read_matrix_market};
use flatwork::{Result, compile};
use std::io::{Write, stderr};
use std::{env, path::PathBuf};

fn find(file: &str) -> Option<PathBuf> {
    let path = env::var_os("FLATWORK_DATA").map(|folder| PathBuf::from(folder).join(file));
    if path.is_none() {
        // Not `eprintln!`, which the test harness captures.
        let note = format!("skipped the real-data test of {file}: FLATWORK_DATA is not set\n");
        stderr().write_all(note.as_bytes()).unwrap();
    }
    path
}

/// The top three ids, and their ranks to five digits.
fn check_pagerank(file: &str, expected: [&str; 3]) -> Result<()> {
    let Some(path) = find(file) else { return Ok(()) };
    let graph = read_edge_list(path)?;
    let rank = compile(pagerank::pagerank)?.run(pagerank::links(&graph.neighbors)?)?;

    let mut ranking: Vec<(u32, f64)> = (0..).zip(rank.iter()).collect();
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    let top = ranking[..3].iter().map(|&(node, rank)| format!("{} {rank:.4e}", graph.ids.name(node)));
    assert_eq!(top.collect::<Vec<_>>(), expected);
    assert!((rank.iter().sum::<f64>() - 1.0).abs() < 1e-10);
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
fn pagerank_of_wiki_vote() -> Result<()> {
    check_pagerank("graphs/wiki-Vote.txt", ["4037 4.6072e-3", "15 3.6799e-3", "6634 3.5869e-3"])
}

#[test]
fn pagerank_of_enron() -> Result<()> {
    check_pagerank("graphs/email-Enron.txt.gz", ["5038 1.3728e-2", "273 3.2639e-3", "140 3.0225e-3"])
}

#[test]
fn pagerank_of_slashdot() -> Result<()> {
    check_pagerank("graphs/soc-Slashdot0902.txt.gz", ["2494 2.1199e-3", "398 1.9589e-3", "381 1.8176e-3"])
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
