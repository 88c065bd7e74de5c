"""A model that works under no set-up at all has not been set up, whatever scored best."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.core.assumptions import pinning_lines
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.core.wording import listed
from reportgen.inference.checks.check import Check
from reportgen.inference.checks.grounds import assumptions_of
from reportgen.inference.checks.racing import DECISIVE_T
from reportgen.inference.checks.subjects import CHANNELS, PIXEL_VALUES, RESIZING
from reportgen.inference.image_model import ImageModel

FEWEST_TO_REFUSE = 24  # images
_TO_BE_SURE = 256  # images


def unconfirmed(check: Check, model: ImageModel) -> Iterator[Finding]:
    """Where no set-up works, the best of them is a guess. With enough images to be sure of that, it is refused."""
    subjects = (PIXEL_VALUES, CHANNELS, RESIZING)
    guessed = {name for option in check.tried for name in option.given()} - check.stated_fields
    names = [subject.name for subject in subjects if not guessed.isdisjoint(subject.settings)]
    if not names or not (fault := _fault(check, model.settings)):
        return
    message = f"Nothing states the model's {listed(names)}, and it {fault} under any set-up that was tried."
    if model.recipe.is_generic and len(check.trials) >= FEWEST_TO_REFUSE:
        lines = pinning_lines(each for each in assumptions_of(model) if each.basis != "stated")
        fix = "Put this in reportgen.toml, corrected to what the training code does; then it is scored as it is:"
        raise InputError(message, "\n".join([fix, "", *lines]), file=model.network.graph.file)
    action = "Compare the set-up on this page with the training code, and describe it under [inference]."
    headline = "The set-up could not be confirmed"
    yield Finding("setup", "high", message, action, subject="unconfirmed", headline=headline, id="setup:unconfirmed")


def _fault(check: Check, best: ModelSettings) -> str | None:
    if check.is_healthy(best, by_name=not check.model.kind.has_objects):
        return None
    images = max(check.trials.images_seen(best), FEWEST_TO_REFUSE)
    if check.model.kind.has_objects:
        is_lost = check.trials.scores(best, images, by_name=False).mean() < 0.01
        return "finds almost none of the labelled objects" if is_lost else None
    if check.model.kind is not Kind.ONE_CLASS or len(check.trials) < FEWEST_TO_REFUSE:
        return None
    if _ignores_its_input(check, best):
        return None
    # The search picked what did best on the first images, so only a wide lead there is believed.
    is_chance = _is_chance(check, best, images, kappa=0.6) and _is_chance(
        check, best, max(images, _TO_BE_SURE), kappa=0.3
    )
    return "does no better than chance" if is_chance else None


def _ignores_its_input(check: Check, best: ModelSettings) -> bool:
    """Then every set-up gives the same number, and none is a guess."""
    signature = partial(check.trials.signature, images=check.trials.scale.first_look, by_name=True)
    feeds = (option.over(best) for option in check.tried if option.divide_by or option.channels or option.resize)
    return all(signature(feed) == signature(best) for feed in feeds)


def _is_chance(check: Check, best: ModelSettings, images: int, *, kappa: float) -> bool:
    """Cohen's kappa is below that level, and within noise of 0. Names that match nothing are another fault."""
    evidence = check.trials.evidence(best, images)
    if not evidence:
        return False
    meaning = check.trials.meaning(best, evidence[0].outputs)
    said = meaning[[each.votes.output[0] for each in evidence]]
    true = np.array([each.votes.label[0] for each in evidence])
    if not np.isin(true, meaning).any() or len(set(true)) < 2:
        return False
    expected, accuracy = np.mean(said[:, None] == true), np.mean(said == true)
    error = np.sqrt(max(expected * (1 - expected), 1e-3) / len(true))
    return bool(accuracy - expected < min(DECISIVE_T * error, kappa * (1 - expected)))
