"""A program, its revisions and a cursor."""

from __future__ import annotations

import operator
import os
import tempfile
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, SupportsIndex

from .connection import Connection, word
from .display import Code, Figure
from .edits import Edits
from .errors import Error, Illegal, Notice, error_of
from .results import Hint, Move, Record, Revision

PathLike = str | os.PathLike[str]


def _command(name: str, words: Iterable[object] = (), at: str | None = None) -> str:
    target = [] if at is None else ["at", word(at)]
    return " ".join([name, *(word(each) for each in words if each is not None), *target])


def _sizes(sizes: Mapping[str, int]) -> list[str]:
    return [f"{name}={value}" for name, value in sizes.items()]


class Session(Edits):
    """One run of pleach. Each has a process of its own, so sessions work side by side in threads.

    ``at`` is a target such as ``"Sum:i"``; without it, a method acts at the cursor. Further keywords of
    ``cost``, ``bench`` and the like are the sizes of the program, as in ``n=1000``.
    """

    def __init__(self, *, flags: Sequence[str] = (), program: PathLike = "pleach") -> None:
        self._connection = Connection(os.fspath(program), flags)
        self._close = weakref.finalize(self, _close_in, os.getpid(), self._connection)
        self._asked = 0

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _ask(self, command: str) -> dict[str, Any]:
        self._asked += 1
        reply = self._connection.ask(command)
        for notice in reply.get("notices", ()):
            warnings.warn(notice, Notice, stacklevel=3)
        if reply["ok"]:
            return reply
        raise self._error(reply)

    def _error(self, reply: Mapping[str, Any]) -> Error:
        error = error_of(reply)
        if isinstance(error, Illegal):
            error.draw = partial(self._draw_refusal, self._asked)
        return error

    def _edit(self, name: str, words: Iterable[object], at: str | None, force: bool, reassociate: bool) -> Revision:
        name = ("force " if force else "") + name + (" --reassociate" if reassociate else "")
        return Revision.of(self._ask(_command(name, words, at)))

    def run(self, command: str | Move) -> Record:
        """Runs any command, as a script would have it, and gives its reply."""
        return Record(self._ask(str(command)))

    def load(self, file: PathLike) -> Record:
        """Opens a file or a built-in example in place of what is open."""
        return self.run(_command("load", [file]))

    def config(self, name: str, value: object) -> None:
        """Changes a setting, as in ``config("time-limit", 5)``."""
        self._ask(_command("config", [name, ("on" if value else "off") if isinstance(value, bool) else value]))

    def moves(self, at: str | None = None, *, legal: bool = False, all: bool = False) -> list[Move]:
        """The edits that apply to the current tree; with ``legal``, only the legal ones.

        With a loop as ``at``, those at that loop. With ``all``, also edits that do not restructure loops.
        """
        words = ["legal" if legal else None, "all" if all else None]
        return list(map(Move, self._ask(_command("moves", words, at))["moves"]))

    def hints(self, at: str | None = None) -> list[Hint]:
        """Commands that are checked to work here; after a refusal, ways to get what that edit was after."""
        return [Hint(each["purpose"], each["commands"]) for each in self._ask(_command("hint", at=at))["hints"]]

    def undo(self, count: int = 1) -> Revision:
        return Revision.of(self._ask(f"undo {count:d}"))

    def redo(self, count: int = 1) -> Revision:
        return Revision.of(self._ask(f"redo {count:d}"))

    def checkout(self, revision: SupportsIndex) -> Revision:
        """Goes to a revision that an edit gave, or to one by its number; 0 is the program as it was loaded."""
        return Revision.of(self._ask(f"checkout {operator.index(revision)}"))

    def history(self) -> list[Record]:
        return [Record(each) for each in self._ask("history")["revisions"]]

    def code(self, *, calls: bool = False) -> Code:
        """The loops as C; with ``calls``, with a call for each statement."""
        return Code(self._ask("code --calls" if calls else "code")["code"])

    def tree(self) -> Record:
        """The tree: nested nodes as ``root``, and the outline as ``tree``."""
        return self.run("tree")

    def info(self, at: str | None = None) -> Record:
        return self.run(_command("info", at=at))

    def deps(self, at: str | None = None) -> list[Record]:
        return [Record(each) for each in self._ask(_command("deps", at=at))["dependences"]]

    def check(self) -> Record:
        """The ``verdict`` on the tree, and its ``witness`` if it is illegal."""
        return self.run("check")

    def cost(self, at: str | None = None, **sizes: int) -> Record:
        """What the cost model predicts: ``seconds``, and what limits each of the ``nests``."""
        return self.run(_command("cost", _sizes(sizes), at))

    def auto(self, at: str | None = None, **sizes: int) -> Record:
        """Lets pleach choose the edits."""
        return self.run(_command("auto", _sizes(sizes), at))

    def verify(self, **sizes: int) -> Record:
        """Compiles and runs both versions, and raises ``Error`` if their results differ."""
        return self.run(_command("verify", _sizes(sizes)))

    def bench(self, **sizes: int) -> Record:
        """Times the ``original`` and the ``current`` loops, and gives the ``speedup``."""
        return self.run(_command("bench", _sizes(sizes)))

    def save(self, file: PathLike, *options: str) -> Path:
        """Writes C, a tree, a script, JSCoP or a figure, as the file's extension says."""
        return Path(self._ask(_command("save", [file, *options]))["file"])

    def to_isl(self) -> str:
        """The tree as a text for ``islpy.Schedule.read_from_str``."""
        return str(self._ask("tree --yaml")["tree"])

    def from_isl(self, schedule: object, *, force: bool = False) -> Revision:
        """Replaces the tree by an ``islpy.Schedule``, or by its text. That is judged like any edit."""
        text = str(schedule).replace("\\", "\\\\").replace("\r", "\\r").replace("\n", "\\n")
        return Revision.of(self._ask(_command("import", [text, "force" if force else None])))

    def plot(self, *options: object, at: str | None = None, **sizes: int) -> Figure:
        """The instances and their dependences, with the options of the command ``plot``."""
        self._ask(_command("plot", [*options, *_sizes(sizes)], at))
        return self._figure()

    def roofline(self, **sizes: int) -> Figure:
        """The nests under the machine's limits of arithmetic and bandwidth."""
        return Figure(self._ask(_command("roofline", _sizes(sizes)))["svg"])

    def _figure(self, *options: str) -> Figure:
        with tempfile.TemporaryDirectory() as folder:
            return Figure(self.save(Path(folder, "figure.svg"), *options).read_text(encoding="utf-8"))

    def _draw_refusal(self, asked: int) -> Figure | None:
        if asked != self._asked:
            return None
        try:
            return self._figure()
        except Error:
            return None
        finally:
            self._asked = asked

    def _repr_html_(self) -> str | None:
        try:
            tree, code = self._figure("tree")._repr_html_(), self.code()._repr_html_()
        except Error:
            return None
        return f'<div style="display: flex; flex-wrap: wrap; gap: 2em; align-items: start">{tree}{code}</div>'


def _close_in(owner: int, connection: Connection) -> None:
    """A forked copy of the interpreter leaves the session to the one that opened it."""
    if os.getpid() == owner:
        connection.close()


def open(file: PathLike, *, flags: Sequence[str] = (), program: PathLike = "pleach") -> Session:
    """Opens a source, a polyhedral file, a saved script or a built-in example.

    ``flags`` are for pleach's command line, such as the compiler's ``["-I", "include", "-DN=100"]``.
    """
    session = Session(flags=flags, program=program)
    try:
        session.run(_command("source" if os.fspath(file).endswith(".pleach") else "load", [file]))
    except BaseException:
        session.close()
        raise
    return session
