"""Every figure in docs/speed.md, each beside its baseline: `python -m benchmarks [PART...]`."""
