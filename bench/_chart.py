"""Draws the scheduler benchmark's results as an SVG bar chart."""

from collections.abc import Iterator, Sequence
from html import escape

from _results import Result

# There is no background, so each colour has a contrast of about 4 with white and with near-black.
TEXT = "#737d88"
COLOURS = {"Muster": "#2f7de1", "Slurm": "#b8702a"}
MARGIN = 12
COLUMNS = 2
COLUMN_WIDTH = 420
HEADER_HEIGHT = 40
PANEL_HEIGHT = 74
NAME_WIDTH = 52
LONGEST_BAR = 240
BAR_HEIGHT = 13
BAR_PITCH = 18


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(words.replace("`", ""))}</text>'


def panel(result: Result, x: int, y: int) -> Iterator[str]:
    """A title, and a bar for each system on the scale of the longer."""
    direction = "↑" if result.unit.more_is_better else "↓"
    title = result.title[0].upper() + result.title[1:]
    yield text(x, y + 12, f"{title} {direction}", 'font-size="13" font-weight="600"')
    medians = {who: median for who in COLOURS if (median := result.median(who)) is not None}
    for row, (who, median) in enumerate(medians.items()):
        top, left = y + 21 + row * BAR_PITCH, x + NAME_WIDTH
        fill = f'fill="{COLOURS[who]}"'
        yield text(x, top + 11, who)
        if len(medians) > 1:  # A bar alone on its scale would say nothing.
            width = round(max(1, LONGEST_BAR * median / (max(medians.values()) or 1)))
            size = f'width="{width}" height="{BAR_HEIGHT}"'
            yield f'<rect x="{left}" y="{top}" {size} rx="2" {fill}/>'
            left += width + 6
        yield text(left, top + 11, result.unit.format(median), f'font-weight="600" {fill}')


def chart(results: Sequence[Result], caption: str) -> str:
    width = 2 * MARGIN + COLUMNS * COLUMN_WIDTH
    height = HEADER_HEIGHT + -(-len(results) // COLUMNS) * PANEL_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="12" fill="{TEXT}">',
        f"<title>{escape(caption)}</title>",
        text(MARGIN, 20, f"{caption}. Medians; ↓ less is better, ↑ more is better."),
    ]
    pairs_first = sorted(results, key=lambda result: "Slurm" not in result.samples)
    for number, result in enumerate(pairs_first):
        row, column = divmod(number, COLUMNS)
        parts += panel(result, MARGIN + column * COLUMN_WIDTH, HEADER_HEIGHT + row * PANEL_HEIGHT)
    return "\n".join([*parts, "</svg>\n"])
