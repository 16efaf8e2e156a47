"""Times flatwork beside its peers. `benches/run` starts it; docs/benchmarks.md gives the method."""
