//! Twenty programs of the kind that users bring. Each is its inputs, its flatwork version and its rayon version.
//!
//! They show what the compiler makes of code that was not written for it, so none is to be tuned.

mod graphics;
mod graphs;
mod logs;
mod science;
mod series;
mod text;

use crate::race::Contest;

pub const ALL: &[(&str, Contest)] = &[
    ("BM25", text::bm25),
    ("inverted index", text::inverted_index),
    ("sentence pairs", text::sentence_pairs),
    ("edit distance", text::edit_distance),
    ("visits", logs::visits),
    ("rate limit", logs::rate_limit),
    ("quantiles", logs::quantiles),
    ("run lengths", logs::run_lengths),
    ("smoothing", series::smoothing),
    ("drawdown", series::drawdown),
    ("neighbour sampling", graphs::neighbor_sampling),
    ("label propagation", graphs::label_propagation),
    ("Jaccard", graphs::jaccard),
    ("decision forest", graphs::decision_forest),
    ("jets", science::jets),
    ("forces", science::forces),
    ("reverse complement", science::reverse_complement),
    ("rays and boxes", graphics::rays_and_boxes),
    ("height map", graphics::height_map),
    ("Mandelbrot", graphics::mandelbrot),
];
