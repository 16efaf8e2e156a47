"""flatwork through Python: large calls beside Rust, the cost of a call, and the first call beside other JITs."""
