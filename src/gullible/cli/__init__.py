"""Argument parsing and terminal output, and nothing else."""

from gullible.cli.commands import app
from gullible.hardware import collect_garbage_rarely


def main() -> None:
    collect_garbage_rarely()
    app(prog_name="gullible")
