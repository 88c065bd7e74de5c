"""The command line. It imports the rest only when a command runs, so that `--help` is instant."""

from reportgen.cli.commands import main

__all__ = ["main"]
