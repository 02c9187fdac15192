"""The public functions. Each command is a thin shell over the one with its name."""
