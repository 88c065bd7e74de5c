"""Saves a report's summary and sections as PNG files, to look over after a change.

python -m tools.screenshots report.html FOLDER [--dark] [--narrow] [--only ID] [--sheets] [--pdf] [--no-scripts]

The pictures in docs/images are those of the demo's v2.html and diff.html with --summary; the maps are v2.html's
with --only map.
"""

from pathlib import Path

import click
from PIL import Image

from tests.browser import chromium, open_offline

SHEET_HEIGHT_PX = 1900


@click.command(help=__doc__)
@click.argument("report", type=click.Path(exists=True, path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--dark", is_flag=True)
@click.option("--narrow", is_flag=True, help="400 px wide, not 1,440.")
@click.option("--only", multiple=True, help="Only sections whose id holds this text.")
@click.option("--sheets", is_flag=True, help="The whole page in a few tall pictures, not one per section.")
@click.option("--summary", is_flag=True, help="Only the first screen, sharp and small.")
@click.option("--pdf", is_flag=True, help="Also print the page.")
@click.option("--scripts/--no-scripts", default=True)
def main(report, folder, dark, narrow, only, sheets, summary, pdf, scripts):
    folder.mkdir(parents=True, exist_ok=True)
    with chromium() as browser:
        width, scale = 400 if narrow else 1440, 1.5 if summary else 1
        visit = open_offline(browser, report, width=width, scale=scale, dark=dark, scripts=scripts)
        if summary:
            _save_summary(visit.page, folder / f"{report.stem}.png")
            return
        if pdf:
            visit.page.pdf(path=folder / "printed.pdf", format="A4")
        if scripts:
            visit.page.evaluate("document.querySelectorAll('details.folded').forEach(d => d.open = true)")
            visit.page.evaluate("document.querySelector('.bar').style.position = 'static'")
            visit.page.wait_for_timeout(700)
        for name, region in _sheets(visit.page) if sheets else _sections(visit.page, only):
            path = folder / f"{name}{'-dark' * dark}{'-narrow' * narrow}.png"
            visit.page.screenshot(path=path, clip=region, full_page=True)
            click.echo(path)
        for problem in (*visit.errors, *visit.requests, *(visit.undrawn_charts() if scripts else ())):
            click.echo(f"Problem: {problem}", err=True)


def _save_summary(page, path):
    box = page.locator("header").bounding_box()
    clip = {"x": box["x"] - 24, "y": 0, "width": box["width"] + 48, "height": box["y"] + box["height"] + 24}
    page.screenshot(path=path, clip=clip, full_page=True)
    Image.open(path).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3).save(path, optimize=True)


def _sections(page, only):
    for position, element in enumerate(page.locator("header, section:visible").all()):
        name = element.get_attribute("id")
        if not only or any(text in name for text in only):
            yield f"{position:02}-{''.join(c if c.isalnum() else '-' for c in name)}", element.bounding_box()


def _sheets(page):
    box = page.locator("main").bounding_box()
    for position, top in enumerate(range(0, int(box["y"] + box["height"]), SHEET_HEIGHT_PX)):
        yield f"sheet-{position:02}", box | {"y": top, "height": SHEET_HEIGHT_PX}


if __name__ == "__main__":
    main()
