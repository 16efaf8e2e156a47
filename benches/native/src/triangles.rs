//! Triangles by hand, on rayon: point each edge at its end of higher degree, mark a node's targets, and look up theirs.

use crate::rows::{Rows, in_tasks};
use flatwork_bench_bridge::{Job, Request, Result};

pub fn prepare(request: &Request) -> Result<Job> {
    let nodes = request.array::<u32>("offsets")?.len() - 1;
    let graph = Rows::indices(request, "neighbours", nodes)?;
    let cuts = graph.cuts(request);
    let rank = move |u: usize| ((graph.start(u + 1) - graph.start(u)) as u64) << 32 | u as u64;
    // Each row starts where it does in the graph, and ends early.
    let (mut targets, mut lengths) = (vec![0; graph.elements().len()], vec![0; nodes]);

    let run = move |count: &mut f64| {
        in_tasks(&cuts, &mut targets, &|u| graph.start(u), &|us, targets| {
            for (u, vs) in us.clone().zip(graph.iter(us.clone())) {
                let (row, mut len) = (&mut targets[graph.start(u) - graph.start(us.start)..][..vs.len()], 0);
                for &v in vs {
                    row[len] = v;
                    len += usize::from(rank(v as usize) > rank(u));
                }
                row[len..].fill(u32::MAX);
            }
            0.0
        });
        let row = |u: usize| &targets[graph.start(u)..graph.start(u + 1)];
        in_tasks(&cuts, &mut lengths, &|u| u, &|us, lengths| {
            us.zip(lengths).for_each(|(u, len)| *len = row(u).partition_point(|&v| v != u32::MAX) as u32);
            0.0
        });
        let above = |u: usize| targets[graph.start(u)..][..lengths[u] as usize].iter().map(|&v| v as usize);
        *count = in_tasks(&cuts, &mut vec![(); nodes], &|u| u, &|us, _| {
            let (mut marks, mut count) = (vec![0u8; nodes], 0);
            for u in us {
                above(u).for_each(|v| marks[v] = 1);
                // SAFETY: `Rows::indices` checked every neighbour against the number of nodes.
                count += above(u).flat_map(above).map(|w| u64::from(unsafe { *marks.get_unchecked(w) })).sum::<u64>();
                above(u).for_each(|v| marks[v] = 0);
            }
            count as f64
        });
        Ok(())
    };
    Ok(Job::new(f64::NAN, run, |&count| vec![count]))
}
