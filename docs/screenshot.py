"""Draws a terminal's screen as SVG: tmux capture-pane -p -e -N | python3 docs/screenshot.py >docs/screen.svg"""

import html
import re
import sys
from dataclasses import dataclass, replace
from typing import Iterator

WIDTH, HEIGHT, MARGIN = 8, 17, 8  # of a character, and around the screen
PAPER, INK = "#14161b", "#d6d9df"
ESCAPE = re.compile(r"\x1b\[([0-9;]*)m")


@dataclass(frozen=True)
class Style:
    ink: str = INK
    paper: str = PAPER
    is_bold: bool = False


def colour(number: int) -> str:
    """One of xterm's colours from 16 on, which are all that viewer uses where there are 256."""
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def restyle(style: Style, parameters: str) -> Style:
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code in (38, 48):
            next(codes)
            chosen = colour(next(codes))
            style = replace(style, ink=chosen) if code == 38 else replace(style, paper=chosen)
        else:
            changed = {0: Style(), 1: replace(style, is_bold=True), 39: replace(style, ink=INK)}
            style = replace(style, paper=PAPER) if code == 49 else changed.get(code, style)
    return style


def shapes(lines: list[str]) -> Iterator[str]:
    style = Style()
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * HEIGHT
        for position, part in enumerate(ESCAPE.split(line)):
            if position % 2:
                style = restyle(style, part)
                continue
            if part and style.paper != PAPER:
                yield f'<rect x="{x}" y="{y}" width="{len(part) * WIDTH}" height="{HEIGHT}" fill="{style.paper}"/>'
            weight = ' font-weight="bold"' if style.is_bold else ""
            for word in re.finditer(r"\S+", part):
                place = f'x="{x + word.start() * WIDTH}" y="{y + 13}" textLength="{len(word[0]) * WIDTH}"'
                yield f'<text {place} fill="{style.ink}"{weight}>{html.escape(word[0])}</text>'
            x += len(part) * WIDTH


screen = sys.stdin.read().splitlines()
width = max(len(ESCAPE.sub("", line)) for line in screen) * WIDTH + 2 * MARGIN
size = f'width="{width}" height="{len(screen) * HEIGHT + 2 * MARGIN}"'
print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="DejaVu Sans Mono,Menlo,monospace" font-size="13.3">')
print(f'<rect {size} rx="6" fill="{PAPER}"/>', *shapes(screen), "</svg>", sep="\n")
