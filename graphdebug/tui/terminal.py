"""Lends the terminal to pdb or to an editor, and takes it back."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from textual.app import App, SuspendNotSupported

from graphdebug.core.errors import UsageError
from graphdebug.core.text import printable, read_text

# Any other editor takes `+LINE FILE`.
_GOES_TO = re.compile(r"(^|/)(code|code-insiders|codium|cursor|windsurf)( |$)")
_TAKES_A_COLON = re.compile(r"(^|/)(subl|zed|hx)( |$)")


class Terminal:
    def __init__(self, app: App[object]) -> None:
        self._app = app
        self._loan: contextlib.ExitStack | None = None

    @property
    def is_lent(self) -> bool:
        return self._loan is not None

    def lend(self) -> bool:
        """Suspends the app. Returns False if there is no terminal to lend."""
        if self._loan is None:
            with contextlib.suppress(SuspendNotSupported), contextlib.ExitStack() as loan:
                # The app's timers still run between two prompts, and must not draw.
                loan.enter_context(self._app.batch_update())
                loan.enter_context(self._app.suspend())
                handler = signal.signal(signal.SIGINT, signal.default_int_handler)
                loan.callback(signal.signal, signal.SIGINT, handler)
                self._loan = loan.pop_all()
        return self.is_lent

    def take_back(self) -> None:
        loan, self._loan = self._loan, None
        if loan:
            loan.close()
            self._app.screen.refresh(layout=True)

    def say(self, text: str) -> None:
        print(printable(text), flush=True)

    def ask(self, text: str) -> str | None:
        """Shows `text`, which ends with a prompt. Returns the reply, or None at end of input."""
        output, _, prompt = text.rpartition("\n")
        if output:
            self.say(output)
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (importing it gives the prompt line editing)
        while True:
            try:
                return input(printable(prompt))
            except KeyboardInterrupt:
                self.say("")
            except (EOFError, OSError):
                return None

    def edit(self, text: str, suffix: str) -> str:
        """Opens `text` in the user's editor, and returns the edited text."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, f"value{suffix}")
            file.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace")
            if status := self._run_editor(str(file)):
                raise UsageError(
                    f"{_editor()} ended with status {status}, so the value is unchanged"
                )
            return read_text(file).removesuffix("\n")

    def open_file(self, file: str, line: int) -> None:
        """Opens a file in the user's editor, at a line."""
        if not os.path.isfile(file):
            raise UsageError(f"{file} is no file that an editor can open. Change it where it is")
        if _GOES_TO.search(_editor()):
            self._run_editor("--goto", f"{file}:{line}")
        elif _TAKES_A_COLON.search(_editor()):
            self._run_editor(f"{file}:{line}")
        else:
            self._run_editor(f"+{line}", file)

    def _run_editor(self, *arguments: str) -> int:
        try:
            self.lend()
            return subprocess.call([*shlex.split(_editor()), *arguments])
        except (OSError, ValueError, KeyboardInterrupt) as error:
            raise UsageError(f"can't run {_editor()}: {error}. Name another in $EDITOR") from None
        finally:
            self.take_back()


def _editor() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
