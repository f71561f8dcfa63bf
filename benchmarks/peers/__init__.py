"""The rows of `python -m benchmarks peers`: the same work by signtext and by another tool."""
