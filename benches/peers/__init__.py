"""The peers' side of the benchmark: a module per topic, and a function per job."""
