"""Times the whole fit of a model in flatwork and in its peers, to the same accuracy."""
