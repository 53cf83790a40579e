#!/usr/bin/env python3
"""Records a session of the explorer as an animated SVG.

usage: scripts/record.py PLEACH docs/images/explorer.svg

It runs pleach in tmux, types the STEPS below, and draws each screen that tmux shows. The last step
times the program, so run it on a quiet machine.
"""
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

COLUMNS, ROWS = 100, 26
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 17, 10
BACKGROUND = "#15181e"
COLOURS = ["#d8dee9", "#ff6b6b", "#8fd18a", "#f0c674", "#7aa2f7", "#c99be8", "#6fd0de", "#d8dee9"]
PATIENCE_SECONDS, QUIET_SECONDS, KEY_SECONDS = 30, 0.4, 0.07


@dataclass(frozen=True)
class Step:
    keys: str
    awaited: str  # A regular expression for the screen that the keys lead to.
    seconds: float  # For which that screen then shows.
    is_still: bool = False  # It is what shows where nothing is animated.


STEPS = [
    Step("", r"time peak", 2),
    Step("reorder i k j at Sum:i", r"preview: legal · predicted", 3),
    Step("\r", r"1 edit ", 0.7),
    Step("tile 64 64 256 at i", r"preview: legal · predicted", 2.5),
    Step("\r", r"2 edits", 0.7),
    Step("+", r"by 512", 1.5),
    Step("parallel at k", r"preview: illegal", 4),
    Step("\x15undo 2\r", r"0 edits", 0.7),
    Step("auto", r"preview: legal · predicted", 2),
    Step("\r", r"\d edits.*unsaved", 0.3),
    Step("bench n=1000\r", r"speed-up", 2.5),
    Step("\x1b", r"type a command", 6, is_still=True),
]


@dataclass(frozen=True)
class Look:
    colour: int = 0
    is_bold: bool = False
    is_dim: bool = False
    is_underlined: bool = False
    is_reversed: bool = False

    def after(self, code: int) -> "Look":
        """The look after one parameter of an SGR sequence."""
        if code == 0:
            return Look()
        if 30 <= code <= 37 or code == 39:
            return replace(self, colour=code - 30 if code < 39 else 0)
        return Look(self.colour,
                    code == 1 or (self.is_bold and code != 22),
                    code == 2 or (self.is_dim and code != 22),
                    code == 4 or (self.is_underlined and code != 24),
                    code == 7 or (self.is_reversed and code != 27))


Row = tuple[tuple[str, Look], ...]


@dataclass
class Frame:
    rows: list[Row]
    seconds: float
    is_still: bool


def rows_of(screen: str) -> list[Row]:
    """tmux carries a look over from one row to the next."""
    rows = []
    look = Look()
    for line in screen.split("\n")[:ROWS]:
        cells: list[tuple[str, Look]] = []
        for position, piece in enumerate(re.split(r"\x1b\[([0-9;]*)m", line)):
            if position % 2 == 0:
                cells += [(character, look) for character in piece]
                continue
            for code in piece.split(";"):
                look = look.after(int(code or 0))
        rows.append(tuple(cells))
    return rows


class Terminal:
    def __init__(self, folder: Path, command: list[str]) -> None:
        self.socket = folder / "socket"
        self.tmux("set", "-g", "status", "off", ";", "set", "-g", "remain-on-exit", "on", ";",
                  "set", "-g", "default-terminal", "tmux-256color", ";",
                  "new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), "-c", str(folder), "env", "NO_COLOR=",
                  "LC_ALL=C.UTF-8", f"XDG_STATE_HOME={folder}", f"INPUTRC={os.devnull}", *command)

    def tmux(self, *arguments: str) -> str:
        return subprocess.run(["tmux", "-u", "-f", os.devnull, "-S", str(self.socket), *arguments],
                              capture_output=True, encoding="utf-8", check=True).stdout

    def type(self, key: str) -> None:
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in key.encode()))

    def rows(self, awaited: str, quiet_seconds: float) -> list[Row]:
        """The screen, once it has the awaited text and has stopped changing."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        before = ""
        while time.monotonic() < deadline:
            screen = self.tmux("capture-pane", "-p", "-e", "-N")
            if screen == before and re.search(awaited, self.tmux("capture-pane", "-p")):
                return rows_of(screen)
            before = screen
            time.sleep(quiet_seconds)
        sys.exit(f"the screen never showed {awaited!r}:\n{before}")


def record(terminal: Terminal) -> Iterator[Frame]:
    for step in STEPS:
        for key in step.keys[:-1]:
            terminal.type(key)
            yield Frame(terminal.rows("", KEY_SECONDS), KEY_SECONDS, False)
        if step.keys:
            terminal.type(step.keys[-1])
        yield Frame(terminal.rows(step.awaited, QUIET_SECONDS), step.seconds, step.is_still)


def run_svg(column: int, text: str, look: Look) -> str:
    """Each character gets its own position, so that a font's widths do not matter."""
    left, width = column * CELL_WIDTH, len(text) * CELL_WIDTH
    colour = COLOURS[look.colour]
    parts = []
    if look.is_reversed:
        parts.append(f'<rect x="{left:.1f}" y="-13" width="{width:.1f}" height="{CELL_HEIGHT}" fill="{colour}"/>')
    if look.is_underlined:
        parts.append(f'<rect x="{left:.1f}" y="3" width="{width:.1f}" height="0.6" class="c0 dim"/>')
    classes = " ".join(["ink" if look.is_reversed else f"c{look.colour}",
                        *["bold"] * look.is_bold, *["dim"] * look.is_dim])
    for word in re.finditer(r"[!-~]+(?: [!-~]+)*|─+|\S", text):
        x = left + word.start() * CELL_WIDTH
        length = len(word[0]) * CELL_WIDTH
        if word[0][0] == "─":
            parts.append(f'<rect x="{x:.1f}" y="-5" width="{length:.1f}" height="1" class="{classes}"/>')
        else:
            fit = f' textLength="{length:.1f}"' if len(word[0]) > 1 else ""
            parts.append(f'<text x="{x:.1f}"{fit} class="{classes}">{escape(word[0])}</text>')
    return "".join(parts)


def row_svg(row: Row) -> str:
    parts = []
    column = 0
    for look, cells in groupby(row, key=lambda cell: cell[1]):
        text = "".join(character for character, _ in cells)
        parts.append(run_svg(column, text, look))
        column += len(text)
    return "".join(parts)


def animation_svg(frames: list[Frame]) -> str:
    """The frames stand below one another, and the strip jumps from each to the next. Rows that recur are shared."""
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN
    total = sum(frame.seconds for frame in frames)
    numbers: dict[Row, int] = {}
    keyframes, strip = [], []
    start = 0.0
    for position, frame in enumerate(frames):
        keyframes.append(f"{100 * start / total:.2f}%{{transform:translateY({-position * height}px)}}")
        start += frame.seconds
        uses = "".join(f'<use href="#r{numbers.setdefault(row, len(numbers))}" y="{k * CELL_HEIGHT}"/>'
                       for k, row in enumerate(frame.rows))
        strip.append(f'<g transform="translate({MARGIN} {position * height + MARGIN + 13})">{uses}</g>')
    keyframes.append(f"100%{{transform:translateY({-(len(frames) - 1) * height}px)}}")
    still = next(position for position, frame in enumerate(frames) if frame.is_still)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" '
        f'width="{width:.0f}" height="{height}" role="img">',
        "<title>pleach's explorer: a matrix product is reordered, tiled, tuned by auto and timed</title>",
        "<style>",
        'text{font:14px "DejaVu Sans Mono",Menlo,Consolas,monospace}',
        f".bold{{font-weight:bold}}.dim{{opacity:.6}}.ink{{fill:{BACKGROUND}}}",
        "".join(f".c{number}{{fill:{colour}}}" for number, colour in enumerate(COLOURS)),
        f"@keyframes play{{{''.join(keyframes)}}}",
        f"@media (prefers-reduced-motion:no-preference){{#strip{{animation:play {total:.1f}s step-end infinite}}}}",
        "</style><defs>",
        *(f'<g id="r{number}">{row_svg(row)}</g>' for row, number in numbers.items()),
        f'</defs><rect width="100%" height="100%" rx="6" fill="{BACKGROUND}"/>',
        f'<g id="strip" transform="translate(0 {-still * height})">', *strip, "</g></svg>\n"])


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(Path(folder), [str(Path(sys.argv[1]).resolve()), "matmul.c"])
        try:
            frames = list(record(terminal))
        finally:
            terminal.tmux("kill-server")
    Path(sys.argv[2]).write_text(animation_svg(frames), encoding="utf-8")


if __name__ == "__main__":
    main()
