"""Argument parsing and terminal output, and nothing else."""

from gullible.cli.commands import app


def main() -> None:
    app(prog_name="gullible")
