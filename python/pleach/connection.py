"""One run of ``pleach --json --keep-going``: a line goes in, and a JSON object comes out."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from typing import IO, Any, cast

from .errors import Error

PROTOCOL = 1
PLAIN_WORD = re.compile(r"""[^\s"'#\\~][^\s"'#\\]*""")


def word(value: object) -> str:
    """The value as one word of a command, whatever characters it has."""
    text = (os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)).replace("$", "$$")
    if PLAIN_WORD.fullmatch(text) and text not in ("at", "--reassociate"):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def own_error(code: str, message: str) -> Error:
    return Error({"ok": False, "error": message, "error_code": code})


class Connection:
    def __init__(self, program: str, arguments: Sequence[str]) -> None:
        self._lock = threading.Lock()
        self._messages = tempfile.TemporaryFile()
        try:
            # In a session of its own, it does not get the Ctrl-C that is meant for the interpreter.
            self._process = subprocess.Popen(
                [program, "--json", "--keep-going", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._messages,
                start_new_session=True,
            )
        except OSError as error:
            self._messages.close()
            raise own_error("tool-missing", f"cannot start {program}: {error.strerror}; is it on the PATH?") from None
        self._commands = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        try:
            version = self.ask("protocol").get("protocol")
            if version != PROTOCOL:
                raise own_error("failed", f"{program} speaks protocol {version}, and this package speaks {PROTOCOL}")
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return not self._commands.closed

    def ask(self, command: str) -> dict[str, Any]:
        # A blank line or a comment gets no reply, and two lines get two.
        if "\n" in command or "\r" in command or "\0" in command or command.lstrip(" \t")[:1] in ("", "#"):
            raise ValueError(f"expected one command on one line, not {command!r}")
        line = (command + "\n").encode(errors="surrogateescape")
        with self._lock:
            if not self.is_open:
                raise own_error("nothing-open", "the session is closed")
            try:
                self._commands.write(line)
                self._commands.flush()
                answer = self._replies.readline()
            except BrokenPipeError:
                answer = b""
            except BaseException:
                self._cancel()
                raise
            if not answer.endswith(b"\n"):
                raise own_error("internal", self._last_words())
        reply: dict[str, Any] = json.loads(answer)
        return reply

    def _cancel(self) -> None:
        """Stops the command that runs, and reads on to the reply to a marker, so that replies match again."""
        marker = f"protocol # {os.urandom(8).hex()}".encode()
        try:
            self._process.send_signal(signal.SIGUSR1)
            self._commands.write(marker + b"\n")
            self._commands.flush()
            while (answer := self._replies.readline()) and marker not in answer:
                pass
        except BaseException:
            self.close()
            raise

    def _last_words(self) -> str:
        self._messages.seek(0)
        said = self._messages.read().decode(errors="replace").strip()
        self.close()
        return said or "pleach has ended"

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._commands.close()
        # Processes that were forked from this one may hold the pipe open, so its end is not waited for.
        self._process.terminate()
        self._process.wait()
        self._replies.close()
        self._messages.close()
