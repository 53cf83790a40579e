"""What commands give back. These objects hold only data, so they can be compared and pickled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Record(dict[str, Any]):
    """A JSON object of the protocol, whose fields are also attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return _wrapped(self[name])
        except KeyError:
            raise AttributeError(f"there is no field {name!r}, only {', '.join(self)}") from None

    def __str__(self) -> str:
        return str(self["output"]).rstrip("\n") if "output" in self else repr(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Record(value) if isinstance(value, dict) else value


@dataclass(frozen=True)
class Witness:
    """The smallest example of what an edit would break."""

    kind: str
    text: str
    source: str
    sink: str | None = None
    array: str | None = None
    element: str | None = None
    loop: str | None = None
    parameters: Mapping[str, int] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Witness:
        return cls(**{name: fields[name] for name in cls.__dataclass_fields__ if name in fields})

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Revision:
    """A point in a session's history, to which ``checkout`` goes back."""

    number: int
    verdict: str
    witness: Witness | None = None

    @classmethod
    def of(cls, reply: Mapping[str, Any]) -> Revision:
        witness = reply.get("witness")
        return cls(reply["revision"], reply["verdict"], Witness.of(witness) if witness else None)

    def __index__(self) -> int:
        return self.number


class Hint(NamedTuple):
    """Commands that are checked to work, and what they achieve."""

    purpose: str
    commands: list[str]


class Parameter(NamedTuple):
    """A number in a move, and the range in which it may be chosen."""

    name: str
    value: int
    min: int
    max: int


class Move:
    """An edit that applies to the tree for which it was listed. It may still be illegal."""

    # A search lists many moves and takes one, so nothing is built until it is asked for.
    __slots__ = ("_fields",)

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    @property
    def command(self) -> str:
        """What ``Session.run`` takes."""
        return str(self._fields["command"])

    @property
    def edit(self) -> str:
        """The name of the edit, such as ``tile``."""
        return str(self._fields["edit"])

    @property
    def target(self) -> str:
        return str(self._fields["target"])

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter(*(each[name] for name in Parameter._fields)) for each in self._fields["parameters"]]

    def with_values(self, *values: int) -> str:
        """The command with other values for its parameters."""
        if len(values) != len(self.parameters):
            raise TypeError(f"`{self.command}` has {len(self.parameters)} parameters, not {len(values)}")
        command = str(self._fields.get("template", self.command))
        for value in values:
            command = command.replace("{}", str(value), 1)
        return command

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Move) and self.command == other.command

    def __hash__(self) -> int:
        return hash(self.command)

    def __str__(self) -> str:
        return self.command

    def __repr__(self) -> str:
        return f"<Move {self.command}>"
