"""calibcore's benchmarks: `python -m benchmarks --help`."""
