"""Draws the manual's pictures from the command's real output on examples/flights.parquet.

Run it in the environment of the tests, with LAMELLA_COMMAND naming an optimized build.
"""

import html
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(PROJECT / "tests" / "python"))

from support.browser import Browser  # noqa: E402
from support.command import FLIGHTS, Screen, output  # noqa: E402

SESSION = [
    "flights.parquet",
    """head flights.parquet -n 3 -w "origin = 'SEA' AND delay > 60\"""",
]
EXPLAINED = """explain flights.parquet -c date,delay -w "origin = 'SEA' AND delay > 60\""""

COLUMNS, CELL_WIDTH, LINE_HEIGHT, MARGIN = 94, 8.4, 19, 18
# By the codes of the escape sequences.
STYLES = {
    "0": 'fill="#e4e0d8"',
    "1": 'fill="#fff" font-weight="bold"',
    "2": 'fill="#9a958b"',
    "32": 'fill="#74cf9b"',
    "36": 'fill="#7cc0e8"',
}
EIGHTHS = "▏▎▍▌▋▊▉█"


def session_lines() -> Iterator[str]:
    for line in SESSION:
        yield f"\x1b[32m$ \x1b[1mlamella {line}"
        screen = Screen(*shlex.split(line), "--no-progress", width=COLUMNS, cwd=FLIGHTS.parent)
        yield from screen.finish().split("\n")


def draw_word(word: str, x: float, y: float, style: str) -> str:
    """Each has its own place and length, so that columns line up in any font."""
    if word[0] in EIGHTHS:
        width = sum(EIGHTHS.index(block) + 1 for block in word) / 8 * CELL_WIDTH
        return f'<rect x="{x:g}" y="{y - 11}" width="{width:g}" height="13" {style}/>'
    width = len(word) * CELL_WIDTH
    if word[0] == "─":
        return f'<rect x="{x:g}" y="{y - 5}" width="{width:g}" height="1" {style}/>'
    return f'<text x="{x:g}" y="{y}" textLength="{width:g}" {style}>{html.escape(word)}</text>'


def draw_line(line: str, y: float) -> Iterator[str]:
    column = 0
    for code, text in re.findall(r"\x1b\[(\d+)m([^\x1b]*)", "\x1b[0m" + line):
        for words in re.finditer(r"\S+( \S+)*", text):
            x = MARGIN + (column + words.start()) * CELL_WIDTH
            yield draw_word(words[0], x, y, STYLES[code])
        column += len(text)


def terminal_picture() -> str:
    lines = list(session_lines())[:-1]
    width, height = round(COLUMNS * CELL_WIDTH) + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    drawn = [
        "".join(draw_line(line, MARGIN + 14 + i * LINE_HEIGHT)) for i, line in enumerate(lines)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-size="14"'
            ' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">',
            '<rect width="100%" height="100%" rx="8" fill="#1b1a18"/>',
            *filter(None, drawn),
            "</svg>\n",
        ]
    )


def page_picture() -> bytes:
    with tempfile.TemporaryDirectory() as scratch, Browser("chromium", scratch) as browser:
        page = Path(scratch) / "scan.html"
        output(*shlex.split(EXPLAINED), "-o", page, cwd=FLIGHTS.parent)
        browser.open(page, width=1000, height=670)
        browser.point_at("document.querySelector('.map i.read')")
        return browser.screenshot()


if __name__ == "__main__":
    (PROJECT / "docs" / "command.svg").write_text(terminal_picture(), "utf-8")
    (PROJECT / "docs" / "explain.png").write_bytes(page_picture())
