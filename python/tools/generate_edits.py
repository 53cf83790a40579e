"""Writes the methods for edits from pleach's table of commands.

    python3 python/tools/generate_edits.py build/pleach > python/pleach/edits.py
"""

import json
import keyword
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field

HEAD = '''"""A method for each edit. python/tools/generate_edits.py writes this file from the table of commands."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from .results import Revision


def _after(keyword: str, values: str | Sequence[str]) -> list[str]:
    words = [values] if isinstance(values, str) else [*values]
    return [keyword, *words] if words else []


class Edits(ABC):
    """Each gives the new revision, or raises ``Illegal`` and changes nothing.

    ``at`` is the target, ``force`` applies an illegal edit, and ``reassociate`` frees the order of sums.
    """

    @abstractmethod
    def _edit(self, name: str, words: Iterable[object], at: str | None, force: bool, reassociate: bool) -> Revision: ...
'''
NUMBERS = {"SIZE", "COUNT", "FACTOR", "POSITION", "NUMBER", "BYTES"}
WIDTH = 120


@dataclass
class Signature:
    positional: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=lambda: {"at", "force", "reassociate"})
    has_default: bool = False

    @property
    def is_variadic(self) -> bool:
        return bool(self.positional) and self.positional[-1].startswith("*")

    def name_for(self, text: str) -> str:
        name = re.sub(r"\W+", "_", text.lower()).strip("_")
        name += "_" * keyword.iskeyword(name)
        while name in self.names:
            name = "other_" + name
        self.names.add(name)
        return name

    def add_value(self, token: str, is_optional: bool) -> bool:
        """A placeholder or a choice, perhaps repeated. False if Python has no way to say it here."""
        choices = token.replace("...", "").split("|")
        placeholder = next((each for each in choices if each.isupper()), "choice")
        kind = "int" if choices == [placeholder] and placeholder in NUMBERS else "int | str"
        if self.is_variadic or (self.has_default and not is_optional and "..." not in token):
            return False
        if "..." in token:
            name = "*" + self.name_for(placeholder + "s")
            self.positional.append(f"{name}: {kind}")
        else:
            name = self.name_for(placeholder)
            self.positional.append(f"{name}: {kind}" + " | None = None" * is_optional)
            self.has_default |= is_optional
        self.words.append(name)
        return True

    def add_group(self, group: str) -> bool:
        """One token, or the tokens in one pair of brackets."""
        is_optional = group.startswith("[")
        tokens = re.sub(r"[\[\]]", "", group).split()
        is_keyword = re.fullmatch(r"[a-z-]+", tokens[0]) is not None
        if is_keyword and len(tokens) == 1 and is_optional:
            name = self.name_for(tokens[0])
            self.keywords.append(f"{name}: bool = False")
            self.words.append(f'"{tokens[0]}" if {name} else None')
        elif is_keyword and len(tokens) == 2 and is_optional:
            name = self.name_for(tokens[0])
            self.keywords.append(f"{name}: str | Sequence[str] = ()")
            self.words.append(f'*_after("{tokens[0]}", {name})')
        elif tokens == ["before|after"]:
            self.keywords.append("after: bool = False")
            self.words.append('"after" if after else None')
        else:
            return not is_keyword and all(self.add_value(token, is_optional) for token in tokens)
        return True


def signature_of(arguments: str) -> Signature:
    signature = Signature()
    if all(signature.add_group(group) for group in re.findall(r"\[[^\[\]]*\](?:\.\.\.)?|\S+", arguments)):
        return signature
    return Signature(positional=["*words: int | str"], words=["*words"])


def paragraph(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return textwrap.fill(escaped, WIDTH, initial_indent=" " * 8, subsequent_indent=" " * 8, break_on_hyphens=False)


def method(command: dict[str, str]) -> str:
    name, signature = command["name"], signature_of(command["arguments"])
    parameters = ["self", *signature.positional, *([] if signature.is_variadic else ["*"]), *signature.keywords]
    parameters += ["at: str | None = None", "force: bool = False", "reassociate: bool = False"]
    texts = [command["details"], f"Command: {name} {command['arguments']}", f"Example: load {command['example']}"]
    call = f'"{name}", [{", ".join(signature.words)}], at, force, reassociate'
    one_line = f"        return self._edit({call})"
    return "\n".join(
        [
            f"\n    def {Signature().name_for(name)}(",
            *(f"        {parameter}," for parameter in parameters),
            "    ) -> Revision:",
            f'        """{paragraph("... " + command["summary"])[12:]}.\n',
            "\n\n".join(paragraph(text) for text in texts if text),
            '        """',
            one_line if len(one_line) <= WIDTH else f"        return self._edit(\n            {call}\n        )",
            "",
        ]
    )


def module(program: str) -> str:
    reply = subprocess.run([program, "--json", "-e", "protocol"], stdin=subprocess.DEVNULL, capture_output=True,
                           check=True)
    return HEAD + "".join(method(command) for command in json.loads(reply.stdout)["commands"] if command["edit"])


if __name__ == "__main__":
    sys.stdout.buffer.write(module(sys.argv[1]).encode())
