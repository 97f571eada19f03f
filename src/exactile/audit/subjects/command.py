"""Calling a program in any language, by JSON lines."""

import contextlib
import json
import os
import shlex
import shutil
from collections.abc import Generator, Sequence
from typing import Any

from exactile.audit.subjects.outline import ANY_ARGUMENTS, Outline
from exactile.audit.subjects.subject import Call, Reply, Subject
from exactile.cases.sandbox import GIB, Child, ChildError, ChildLimitError, TimeLimitError
from exactile.exact.numbers import parse
from exactile.system.console import split_command

_NO_NUMBER = ("undefined", "none", "nil", "na", "n/a")


class Command(Subject):
    """A program that reads a JSON line for each call and prints a line for each answer.

    One that stays silent may be reading all its input first, or holding its output back. Its input is
    then ended, and it is started afresh for each batch.
    """

    takes_python_objects = False

    def __init__(self, command: str | Sequence[str], timeout: float) -> None:
        super().__init__(timeout)
        words = split_command(command) if isinstance(command, str) else [os.fspath(word) for word in command]
        if not words:
            raise ValueError("the command is empty")
        program = shutil.which(words[0])
        if program is None:
            raise FileNotFoundError(f"{words[0]} is not a program that can be run")
        self.name = shlex.join(words)
        self.outline = Outline("command", parameters=ANY_ARGUMENTS)
        self._waits_for_end = False
        # It runs in a scratch folder, so the paths that it was given are made absolute.
        self._words = [
            os.path.abspath(program),
            *(os.path.abspath(w) if _is_path(w) else w for w in words[1:]),
        ]
        import_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), os.getcwd()]))
        self._environment = {"PYTHONPATH": import_path}

    def _replies(self, batch: list[Call]) -> Generator[Reply, None, None]:
        if self._child is None or self._waits_for_end:
            self.close()
            self._child = Child(self._words, environment=self._environment, memory=2 * GIB)
        child = self._child
        child.tell(*(call.arguments for call in batch), last=self._waits_for_end)
        for call in batch:
            while (text := self._read(child)) is not None and not text.strip():
                pass
            if text is None and (child.exit_code, self._answers) == (0, 1):
                raise ValueError(
                    f"{self.name} ended after one answer; it must answer every line of its input"
                )
            if text is None:
                raise ChildError(child.last_words())
            self._answers += 1
            yield self._reply(text.decode(errors="replace").strip(), call.arguments)

    def check_in_step(self) -> None:
        """A stray number among the answers puts each later one beside the wrong call."""
        extra = 0  # One may be a farewell.
        with contextlib.suppress(ChildLimitError):
            while self._child and extra < 2 and (text := self._child.read_line(0.05)) is not None:
                extra += bool(text.strip())
        if extra == 2:
            raise ValueError(
                f"{self.name} printed more lines than it read. Print one answer for each line; "
                "logs belong on standard error"
            )

    def _read(self, child: Child) -> bytes | None:
        if self._waits_for_end or self.has_answered:
            return child.read_line(self._patience())
        silence = min(self.timeout, 1)
        try:
            return child.read_line(silence)
        except TimeLimitError:
            self._waits_for_end = True
            child.send(b"", last=True)
            return child.read_line(self._patience() - silence)

    def _reply(self, text: str, arguments: dict[str, Any]) -> Reply:
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            answer = None if text.lower() in _NO_NUMBER else text
            with contextlib.suppress(ValueError):
                parse(answer or "0")
                return Reply(answer)
        if isinstance(answer, dict) and answer.keys() & {"result", "error", *arguments}:
            after = {name: answer.get(name, value) for name, value in arguments.items()}
            error = str(answer["error"])[:300] if answer.get("error") else None
            return Reply(
                None if error else answer.get("result"), error, (), after if after != arguments else None
            )
        if isinstance(answer, dict) or answer is text:
            raise ValueError(
                f"{self.name} printed {text!r:.60}, which is not an answer. For each line read, print "
                'a number, a fraction such as "3/2", or {"result": ...}. Logs belong on standard error'
            )
        return Reply(answer)


def _is_path(word: str) -> bool:
    return os.path.isfile(word) or (
        os.path.isdir(word) and (os.path.dirname(word) != "" or word in (".", ".."))
    )
