"""The cases of `python -m benchmarks`, in a table for each area, and the means of measuring them."""
