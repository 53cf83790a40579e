"""The built program on a real terminal: a tmux server of its own, with keys in and screens out."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Callable

from support import PLEACH, Case

PATIENCE = float(os.environ.get("PATIENCE", 60))  # Seconds to wait for a screen.


def children_of(pid: int) -> list[int]:
    try:
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except OSError:
        return []


def family_of(pid: int) -> list[int]:
    return [pid] + [member for child in children_of(pid) for member in family_of(child)]


def megabytes_of(pid: int) -> float:
    """The memory of a process and all below it, with shared pages counted once."""
    total = 0
    for member in family_of(pid):
        try:
            found = re.search(r"^Pss:\s+(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text(), re.M)
            total += int(found[1]) if found else 0
        except OSError:
            pass
    return total / 1024


def processes_with(variable: str) -> list[int]:
    """The living processes that have this in their environment, however they were orphaned."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/environ"):
        try:
            if variable.encode() in entry.read_bytes().split(b"\0"):
                found.append(int(entry.parent.name))
        except OSError:
            pass
    return found


def eventually(test: Callable[[], object], complaint: Callable[[], str]) -> None:
    deadline = time.monotonic() + PATIENCE
    pause = 0.01
    while not test():
        if time.monotonic() > deadline:
            raise AssertionError(complaint())
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)


class Screen:
    def __init__(self, text: str) -> None:
        self.text = text
        self.rows = text.splitlines()

    def __contains__(self, text: str) -> bool:
        """Wherever lines break."""
        return text in self.text or text in " ".join(self.text.split())

    def pane(self, title: str) -> list[str]:
        """The rows of the tree, the code or the plot, with their gutters of two columns."""
        heading = re.compile(f"(?:^|(?<=┬)) {title} ─")
        for top, row in enumerate(self.rows):
            if found := heading.search(row):
                break
        else:
            return []
        left = found.start()
        end = re.search("[┬│]|$", row[left:])
        right = left + end.start() if end and end[0] else None
        lines = []
        for row in self.rows[top + 1:]:
            if row[left:].startswith("─") or "──" in row[left:right] or "┴" in row:
                break
            lines.append(row[left:right].rstrip())
        while lines and not lines[-1]:
            lines.pop()
        return lines

    def content(self, title: str) -> list[str]:
        return [line[2:] for line in self.pane(title)]

    def marked(self, title: str, sign: str) -> list[str]:
        return [line[2:].strip() for line in self.pane(title) if sign in line[:2]]

    @property
    def selected(self) -> str:
        return "".join(self.marked("tree", "▸")).lstrip("│├└ ")


class Terminal:
    """Runs `command` in `folder`, which also gets its state and its temporary files."""

    def __init__(self, folder: Path, command: list[str], size: tuple[int, int] = (120, 32),
                 **variables: str) -> None:
        self.socket = folder / f"socket-{time.monotonic_ns()}"
        self.tag = f"PLEACH_TEST={self.socket}"
        (folder / "tmp").mkdir(exist_ok=True)
        variables = {"LC_ALL": "C.UTF-8", "XDG_STATE_HOME": str(folder / "state"), "NO_COLOR": "",
                     "TMPDIR": str(folder / "tmp"), "INPUTRC": os.devnull, **variables}
        self.tmux("set", "-g", "status", "off", ";", "set", "-g", "remain-on-exit", "on", ";",
                  "set", "-g", "default-terminal", "tmux-256color", ";",
                  "new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", str(folder),
                  "env", self.tag, *(f"{name}={value}" for name, value in variables.items()), *command)
        self.pid = int(self.ask("pane_pid"))

    def tmux(self, *arguments: str, stdin: str = "") -> str:
        return subprocess.run(["tmux", "-u", "-f", os.devnull, "-S", self.socket, *arguments],
                              input=stdin, capture_output=True, encoding="utf-8", errors="replace",
                              check=True, timeout=PATIENCE).stdout

    def ask(self, name: str) -> str:
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys: str) -> "Terminal":
        self.tmux("send-keys", *keys)
        return self

    def type(self, text: str) -> "Terminal":
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))
        return self

    def enter(self, *lines: str) -> "Terminal":
        return self.type("".join(line + "\r" for line in lines))

    def paste(self, text: str) -> "Terminal":
        # Pasting into a dead pane crashes tmux.
        assert self.ask("pane_dead") == "0", f"ended with {self.ends()}:\n{self.screen('-S', '-50').text}"
        self.tmux("load-buffer", "-", ";", "paste-buffer", "-p", stdin=text)
        return self

    def click(self, row: int, column: int, button: int = 0) -> "Terminal":
        return self.type(f"\033[<{button};{column + 1};{row + 1}M\033[<{button};{column + 1};{row + 1}m")

    def resize(self, width: int, height: int) -> "Terminal":
        self.tmux("resize-window", "-x", str(width), "-y", str(height))
        return self

    def screen(self, *options: str) -> Screen:
        return Screen(self.tmux("capture-pane", "-p", *options))

    def until(self, test: Callable[[Screen], object]) -> Screen:
        """The first screen that passes the test."""
        seen = [Screen("")]

        def passes() -> object:
            seen[0] = self.screen()
            return test(seen[0])

        eventually(passes, lambda: "the screen stayed as:\n" + seen[0].text)
        return seen[0]

    def shows(self, *texts: str, without: str = "\0") -> Screen:
        return self.until(lambda screen: all(text in screen for text in texts) and without not in screen)

    def vanishes(self) -> None:
        eventually(lambda: self.ask("pane_dead") == "1" and not processes_with(self.tag),
                   lambda: f"{processes_with(self.tag)} still run:\n{self.screen().text}")

    def ends(self) -> int:
        """The exit status, once no process of the program is left."""
        self.vanishes()
        # tmux can miss the end of a pane's process until another of its children ends.
        eventually(lambda: self.tmux("run-shell", "true") or self.ask("pane_dead_status"),
                   lambda: "ended by a signal:\n" + self.screen("-S", "-50").text)
        return int(self.ask("pane_dead_status"))

    def kill(self, number: int = signal.SIGKILL) -> None:
        os.kill(self.pid, number)
        self.vanishes()

    def close(self) -> None:
        """Hangs up, as a dropped connection does."""
        if self.socket.exists():
            self.tmux("kill-server")
            self.socket.unlink(missing_ok=True)
        eventually(lambda: not processes_with(self.tag), lambda: "processes outlive the terminal")


class TerminalCase(Case):
    def start(self, command: list[str], size: tuple[int, int] = (120, 32), **variables: str) -> Terminal:
        terminal = Terminal(self.folder, command, size, **variables)
        self.addCleanup(terminal.close)
        return terminal

    def explore(self, *arguments: str | Path, size: tuple[int, int] = (120, 32),
                **variables: str) -> Terminal:
        """The explorer, once it has opened its input."""
        terminal = self.start([PLEACH, *map(str, arguments)], size, **variables)
        terminal.until(lambda screen: screen.rows and re.search("edits? |nothing open", screen.rows[0]))
        return terminal

    def agrees(self, terminal: Terminal, file: str | Path, *commands: str) -> Screen:
        """Waits until both panes show what a batch run prints after the commands."""
        tree, code = (self.output(file, *commands, last).splitlines() for last in ("tree", "code"))
        tree = [line[2:] if tree[0][:2] in ("▸ ", "  ") else line for line in tree]
        return terminal.until(lambda screen: screen.content("tree") == tree and screen.content("code") == code)
