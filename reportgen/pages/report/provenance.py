"""The foot of a report: which model was run, on what, and how."""

from reportgen.core.predictions import ModelInfo, Predictions
from reportgen.core.report import Summary
from reportgen.core.sections import Facts, Figure, Figures, Note, Section
from reportgen.core.stored_options import settings_in_words
from reportgen.core.wording import show


def model_section(model: ModelInfo, predictions: Predictions) -> Section:
    notes = tuple(Note(note) for note in predictions.notes)
    if model.family is None:
        guide = "The model was run elsewhere, so its size, precision and latency are not known."
        facts = Facts((("Predictions", model.name), ("SHA-256", model.hash), *model.setup.items()))
        title = "From given predictions"
        return Section("model", "Model and provenance", title, "Model", guide, (facts, *notes), folded=not notes)
    measures = (
        Figure("File size", model.size_bytes, "bytes"),
        Figure("Parameters", model.parameters, "count"),
        Figure("Number format", model.precision, "text"),
        Figure("Latency", model.latency_ms, "ms", model.hardware or ""),
    )
    figures = Figures(tuple(figure for figure in measures if figure.value is not None))
    identity = (("Model", model.name), ("Family", model.family), ("SHA-256", model.hash))
    facts = Facts((*identity, *model.setup.items()), title="How it was run", folded=True)
    size = "".join(
        f"{word} " for word in (show(model.size_bytes, "bytes"), model.precision) if word and model.size_bytes
    )
    speed = f" that takes {show(model.latency_ms, 'ms')} a sample" if model.latency_ms else ""
    guide = "Latency is the median time of the network alone, without reading the input or decoding the output."
    return Section("model", "Model and provenance", f"A {size}model{speed}", "Model", guide, (figures, facts, *notes))


def provenance_section(summary: Summary) -> Section:
    facts = {"Dataset": f"{summary.dataset.name} ({summary.dataset.layout})", "Dataset SHA-256": summary.dataset.hash}
    if summary.resampling:
        facts["Intervals"] = (
            f"95%, from {summary.resampling.resamples:,} resamples by {summary.resampling.unit} "
            f"({summary.resampling.units:,} in all)"
        )
    facts |= settings_in_words(summary.options) | {"Created": summary.created[:19].replace("T", " ") + " UTC"}
    facts["Versions"] = ", ".join(f"{name} {number}" for name, number in summary.versions.items())
    title = f"Made with reportgen {summary.versions['reportgen']}"
    guide = "Two reports with the same dataset hash were made from the same samples and labels."
    blocks = (Facts((*summary.tags.items(), *(file.in_words for file in summary.inputs), *facts.items())),)
    return Section("provenance", "Model and provenance", title, "Provenance", guide, blocks, folded=True)
