"""Speed and peak memory beside the fastest peers. Run `python -m benchmarks`."""
