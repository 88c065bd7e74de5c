"""A model that works under no set-up at all has not been set up, whatever scored best."""

from collections.abc import Iterator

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
    return "does no better than chance" if _is_chance(check, best, images) else None


def _is_chance(check: Check, best: ModelSettings, images: int) -> bool:
    """By Cohen's kappa. Names that match nothing, and a model that ignores its input, are other faults."""
    evidence = check.trials.evidence(best, images)
    first_look = check.trials.scale.first_look
    feeds = (option.over(best) for option in check.tried if option.divide_by or option.channels or option.resize)
    scores = check.trials.scores(best, first_look)
    if not evidence or all(np.array_equal(check.trials.scores(feed, first_look), scores) for feed in feeds):
        return False
    meaning = check.trials.meaning(best, evidence[0].outputs)
    said = meaning[[each.votes.output[0] for each in evidence]]
    true = np.array([each.votes.label[0] for each in evidence])
    expected, accuracy = np.mean(said[:, None] == true), np.mean(said == true)
    if not np.isin(true, meaning).any() or len(set(true)) < 2:
        return False
    error = np.sqrt(max(expected * (1 - expected), 1e-3) / len(true))
    return bool(accuracy - expected < min(DECISIVE_T * error, 0.3 * (1 - expected)))
