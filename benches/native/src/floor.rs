//! The memory floor: the time to read every input and write the result, once a round, computing nothing.

use flatwork_bench_bridge::{Job, Request};
use rayon::prelude::*;
use std::hint::black_box;

/// Reads and writes take turns this often, as they do in a real kernel.
const PIECE_BYTES: usize = 64 << 10;

pub fn prepare(request: &Request) -> Job {
    let inputs: Vec<&[u32]> = request.arrays().map(bytemuck::cast_slice).collect();
    let bytes = request.result_bytes + inputs.iter().map(|input| size_of_val(*input)).sum::<usize>();
    let words = request.result_bytes / size_of::<u32>();
    let words_per_piece = words.div_ceil(bytes.div_ceil(PIECE_BYTES));
    let pieces = words.div_ceil(words_per_piece);
    let (rounds, parallel) = (request.rounds, request.asks_for("parallel"));

    let stream = move |(piece, out): (usize, &mut [u32])| {
        let parts = inputs.iter().filter_map(|input| input.chunks(input.len().div_ceil(pieces)).nth(piece));
        let digest = parts.fold(0, |digest, part| part.iter().fold(digest, |digest, word| digest ^ word));
        black_box(out).fill(digest);
    };
    let run = move |out: &mut Vec<u32>| {
        for _ in 0..rounds {
            if parallel {
                out.par_chunks_mut(words_per_piece).enumerate().for_each(&stream);
            } else {
                out.chunks_mut(words_per_piece).enumerate().for_each(&stream);
            }
        }
        Ok(())
    };
    Job::new(vec![0; words], run, |_| Vec::new())
}
