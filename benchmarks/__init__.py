"""Run them all with `python -m benchmarks`. Each module has a `measure()` that returns figures."""
