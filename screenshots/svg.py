"""Draw the app's screen as SVG. Textual's own export fetches a font, and lets columns drift."""

import re
from html import escape

from rich.cells import cell_len

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 20, 12
FONTS = "'DejaVu Sans Mono',Menlo,Consolas,monospace"
# Lines are drawn as rectangles (x, y, width, height in a cell), so that they join in any font.
STROKES = {
    "─": (0, 10, 9, 1), "━": (0, 9, 9, 2), "│": (4, 0, 1, 20), "┃": (3, 0, 3, 20),
    "▔": (0, 1, 9, 2), "▐": (5, 0, 4, 20), "▕": (8, 0, 1, 20),
}  # fmt: skip
PARTS = re.compile(r"([─━▔])\1*|[!-~]+| +|.[\u0300-\u036f]*")


def rect(x, y, width, height, colour):
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour}"/>'


def picture(app):
    paper = app.current_theme.background
    fills, texts = [], []
    for row, strip in enumerate(app.screen._compositor.render_strips()):
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for text, style, _ in strip.simplify():
            background = style.bgcolor.get_truecolor().hex
            if background != paper:
                fills.append(rect(x, y, cell_len(text) * CELL_WIDTH, CELL_HEIGHT, background))
            for part in PARTS.finditer(text):
                if not part[0].isspace():
                    (fills if part[0][0] in STROKES else texts).append(ink(part[0], style, x, y))
                x += cell_len(part[0]) * CELL_WIDTH
    width = app.size.width * CELL_WIDTH + 2 * MARGIN
    height = app.size.height * CELL_HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" height="{height}" font-family="{FONTS}" font-size="15">',
            f'<rect width="100%" height="100%" rx="8" fill="{paper}"/>',
            '<g shape-rendering="crispEdges">',
            *fills,
            "</g>",
            *texts,
            "</svg>\n",
        ]
    )


def ink(text, style, x, y):
    colour = style.color.get_truecolor().hex
    if text[0] in STROKES:
        left, top, width, height = STROKES[text[0]]
        return rect(x + left, y + top, width * len(text), height, colour)
    extras = f' textLength="{len(text) * CELL_WIDTH}"' if len(text) > 3 else ""
    extras += ' font-weight="bold"' if style.bold else ""
    extras += ' text-decoration="underline"' if style.underline else ""
    return f'<text x="{x}" y="{y + 15}" fill="{colour}"{extras}>{escape(text)}</text>'
