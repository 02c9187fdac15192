"""Kernel ridge regression: `post`, `bounded`, `timeline` and their solver."""
