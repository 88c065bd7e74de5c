"""Clicks every count on a page, and reads what the explorer then says that it holds."""

import re
from dataclasses import dataclass

SLIDER = ".bar input[type=range]"
_NUMBER = r"(?<![\d.,–])\d[\d,]*(?![\d.%–])"
_COUNT = re.compile(rf"({_NUMBER}) (?:\w+ )?(?:image|row|object|label|sample|case|pixel)s?\b")

# It reads only what a reader sees: the text of a button, the cells of its row, or a mark's tooltip.
_WALK = """async () => {
    history.pushState = history.replaceState = () => {};  // browsers refuse hundreds of changes in a few seconds
    for (const details of document.querySelectorAll("details")) details.open = true;
    dispatchEvent(new Event("beforeprint"));  // whatever is out of sight catches up with the slider
    await new Promise(done => setTimeout(done, 300));
    const explorer = document.getElementById("sample-explorer");
    const clicks = [];
    const click = async (target, how, texts) => {
        const section = target.closest("section, header");
        const headings = [...target.closest("table")?.tHead.rows[0].cells ?? []].map(cell => cell.textContent);
        target.dispatchEvent(new MouseEvent("click", {bubbles: true}));
        await Promise.resolve();
        const [heading, chip] = ["h3", ".chip"].map(selector => explorer.querySelector(selector)?.textContent ?? "");
        clicks.push({section: section.id, how, texts, headings, heading, chip});
    };
    for (const button of document.querySelectorAll("button[data-pick]")) {
        const row = button.closest("tr");
        const cells = row && [...row.cells].map(cell => cell.firstChild?.textContent ?? "");
        await click(button, row ? "row" : "button", cells ?? [button.textContent]);
    }
    for (const mark of document.querySelectorAll("[data-chart] .mark-rect.role-mark path")) {
        const {pick, tip} = mark.__data__.datum;
        if (pick !== null && pick !== undefined) await click(mark, "mark", tip.split("\\n").slice(1));
    }
    for (const name of document.querySelectorAll("text[data-pick]")) await click(name, "name", [name.textContent]);
    for (const map of document.querySelectorAll(".map")) {
        for (let at = 0, region; region = map.querySelectorAll("figure .area")[at]; at++)
            await click(region, "region", [region.lastChild.textContent]);
    }
    return clicks;
}"""


@dataclass
class Click:
    section: str
    how: str
    texts: list[str]
    headings: list[str]
    heading: str
    chip: str

    @property
    def size(self):
        return _numbers(self.heading)[0]

    @property
    def counts(self):
        """The counts that stood beside the click. A row of one sample counts none."""
        if self.how == "button":
            return _numbers(self.texts[0])[-1:]
        if self.how == "name":
            return []
        if self.how == "row" and self.chip.startswith(self.texts[0]) and self.headings[0] in ("Image", "Row", "Sample"):
            return []
        cells = self.texts[1:] if self.how == "row" else self.texts
        counted = [int(number.replace(",", "")) for text in cells for number in _COUNT.findall(text)]
        bare = [text.rpartition(": ")[2] for text in cells]
        return counted or [_numbers(text)[0] for text in bare if re.fullmatch(_NUMBER, text)]

    @property
    def is_exact(self):
        if change := re.search(r": ([\d,]+) more and ([\d,]+) fewer", self.chip):
            more, fewer = _numbers(change[0])
            return f"{more - fewer:+,}".replace("-", "−") == self.texts[-1] and 0 < self.size <= more + fewer
        if held := re.search(r": ([\d,]+) in all", self.chip):
            return _numbers(held[0]) == self.counts and 0 < self.size <= self.counts[0]
        counts = self.counts
        return not counts or self.size in counts or self.size == sum(counts)  # a stacked bar's row gives its parts


def _numbers(text):
    return [int(number.replace(",", "")) for number in re.findall(_NUMBER, text)]


def walk(page):
    """Every click, at the report's threshold and, where there is a slider, at another."""
    clicks = page.evaluate(_WALK)
    if page.locator(SLIDER).count():
        start = int(page.locator(SLIDER).input_value())
        page.locator(SLIDER).fill(str(start + 23 if start < 60 else start - 23))
        clicks += page.evaluate(_WALK)
    return [Click(**click) for click in clicks]
