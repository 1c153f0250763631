"""A picture of a terminal: tmux capture-pane -p -e -N | terminal_shot.py PICTURE.png

Draws the captured cells as HTML, and has chromium shoot that. Needs 24-bit or 256 colours.
"""

import html
import os
import re
import subprocess
import sys
import tempfile
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 12
FOREGROUND, BACKGROUND = "#e0e2ea", "#14161b"
BASIC = ["#07080d", "#ffc0b9", "#b3f6c0", "#fce094", "#a6dbff", "#ffcaff", "#8cf8f7", "#eef1f8"]
ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\].*?\x1b\\")


@dataclass(frozen=True)
class Style:
    foreground: str = FOREGROUND
    background: str = BACKGROUND
    bold: bool = False
    italic: bool = False
    underline: bool = False
    reverse: bool = False

    def css(self) -> str:
        colours = (self.foreground, self.background)
        front, back = reversed(colours) if self.reverse else colours
        return (
            f"color:{front};background:{back};"
            + "font-weight:bold;" * self.bold
            + "font-style:italic;" * self.italic
            + "text-decoration:underline;" * self.underline
        )


def indexed(number: int) -> str:
    if number < 16:
        return BASIC[number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = [(number - 16) // step % 6 for step in (36, 6, 1)]
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def restyle(style: Style, parameters: str) -> Style:
    switches = {1: "bold", 3: "italic", 4: "underline", 7: "reverse"}
    codes = iter(int(code.split(":")[0] or 0) for code in parameters.split(";"))
    for code in codes:
        layer = "foreground" if code // 10 in (3, 9) else "background"
        if code == 0:
            style = Style()
        elif code in switches:
            style = replace(style, **{switches[code]: True})
        elif code in (22, 23, 24, 27):
            style = replace(style, **{switches.get(code - 20, "bold"): False})
        elif code in (38, 48, 58):
            if next(codes, 5) == 2:
                colour = "#" + "".join(f"{next(codes):02x}" for _ in range(3))
            else:
                colour = indexed(next(codes, 0))
            style = style if code == 58 else replace(style, **{layer: colour})
        elif code in (39, 49):
            style = replace(style, **{layer: getattr(Style(), layer)})
        elif code // 10 in (3, 4, 9, 10):
            style = replace(style, **{layer: BASIC[code % 10]})
    return style


def draw(capture: str) -> tuple[str, int, int]:
    """The page, with its columns and rows. Each cell is a box, so no font can skew the grid."""
    style, rows, columns = Style(), [], 0
    for line in capture.removesuffix("\n").split("\n"):
        cells, column = [], 0
        for index, part in enumerate(ESCAPE.split(line)):
            if index % 2:
                style = style if part is None else restyle(style, part)
                continue
            for character in part:
                width = 2 if unicodedata.east_asian_width(character) in "WF" else 1
                css = f"{style.css()}width:{width * CELL_WIDTH}px"
                cells.append(f'<span style="{css}">{html.escape(character)}</span>')
                column += width
        rows.append(f"<div>{''.join(cells)}</div>")
        columns = max(columns, column)
    sheet = (
        f"body{{margin:{MARGIN}px;background:{BACKGROUND};white-space:pre;"
        f"font:15px/{CELL_HEIGHT}px 'DejaVu Sans Mono',monospace}}"
        f"div{{display:flex;height:{CELL_HEIGHT}px}}span{{flex:none}}"
    )
    return f'<meta charset="utf-8"><style>{sheet}</style>{"".join(rows)}', columns, len(rows)


def main() -> None:
    page, columns, rows = draw(sys.stdin.read())
    size = f"{columns * CELL_WIDTH + 2 * MARGIN},{rows * CELL_HEIGHT + 2 * MARGIN}"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "page.html")
        file.write_text(page, encoding="utf-8")
        options = ["--headless", "--hide-scrollbars", "--no-first-run", "--disable-sync"]
        options += ["--disable-background-networking", "--disable-component-update"]
        options += ["--disable-gpu", "--disable-quic"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            # Chromium has no sandbox for root, as in a container. The page is our own text.
            options.append("--no-sandbox")
        places = [
            f"--user-data-dir={folder}/profile",
            f"--screenshot={Path(sys.argv[1]).resolve()}",
        ]
        command = ["chromium", *options, *places, f"--window-size={size}", file.as_uri()]
        subprocess.run(command, check=True, capture_output=True, timeout=120)


if __name__ == "__main__":
    main()
