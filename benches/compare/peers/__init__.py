"""The peers that are called from Python: a module for each, with a function for each of its workloads."""
