"""Failures, by the codes of the protocol."""

from __future__ import annotations

import html
from collections.abc import Callable, Mapping
from typing import Any

from .display import Figure
from .results import Record, Witness


class Notice(UserWarning):
    """Something that pleach says beside a result."""


class Error(Exception):
    """A command failed and changed nothing. ``code`` is stable, and the message is for people."""

    def __init__(self, reply: Mapping[str, Any]) -> None:
        place = reply.get("place", {"file": "<stdin>"})
        # A place in the conversation itself would tell the caller nothing.
        where = "" if place["file"] == "<stdin>" else "{file}:{line}:{column}: ".format_map(place)
        super().__init__(where + reply["error"])
        self.reply = Record(reply)
        self.code: str = reply["error_code"]
        self.command: str | None = reply.get("command")

    def __reduce__(self) -> tuple[type[Error], tuple[Record]]:
        return type(self), (self.reply,)


class Illegal(Error):
    """The edit would change what the program computes."""

    # Draws the witness, as long as the session has not gone on.
    draw: Callable[[], Figure | None] | None = None

    @property
    def witness(self) -> Witness:
        return Witness.of(self.reply["witness"])

    def _repr_html_(self) -> str:
        figure = self.draw() if self.draw else None
        command, text = html.escape(self.command or ""), html.escape(self.witness.text)
        picture = figure._repr_html_() if figure else ""
        return f'<p><code>{command}</code> is <b style="color: #c0392b">illegal</b>: {text}</p>{picture}'


class NotApplicable(Error):
    """The edit does not fit the tree, or its target is not there."""


class LimitExceeded(Error):
    """The command needed more time or memory than ``config`` allows."""


class Crashed(Error):
    """The command met an internal error, or its process was killed."""


CLASSES: dict[str, type[Error]] = {
    "illegal": Illegal,
    "not-applicable": NotApplicable,
    "bad-target": NotApplicable,
    "time-limit": LimitExceeded,
    "memory-limit": LimitExceeded,
    "internal": Crashed,
}


def error_of(reply: Mapping[str, Any]) -> Error:
    return CLASSES.get(reply["error_code"], Error)(reply)
