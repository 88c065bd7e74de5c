"""Runs the command line inside the test's process."""

from click.testing import CliRunner

from reportgen.cli import main

QUICK = ("--no-map", "--resamples", "100")


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert "Traceback" not in result.output
    return result
