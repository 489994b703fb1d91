"""The `hpe` command, the benchmark and the demo."""
