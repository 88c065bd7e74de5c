"""`--strict`: no number that rests on a guess."""

from collections.abc import Sequence

from reportgen.core.assumptions import Assumption, inferred, pinning_lines
from reportgen.core.errors import InputError
from reportgen.pages.report.assumptions import phrase


def refuse_to_infer(assumptions: Sequence[Assumption]) -> None:
    guesses = inferred(assumptions)
    if not guesses:
        return
    phrases = "; ".join(dict.fromkeys(f"{phrase(guess)} ({guess.basis})" for guess in guesses))
    lines = pinning_lines(guesses)
    fix = ["If that is right, put this in reportgen.toml:", "", *lines] if lines else ["State it in the input files."]
    raise InputError(f"--strict allows no guess, and nothing states this: {phrases}.", "\n".join(fix))
