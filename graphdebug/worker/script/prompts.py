"""Turns each way in which a script reads from a person into a question."""

import asyncio
import builtins
import functools
import importlib
import io
import sys
import threading
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from graphdebug.core.prompting import END_OF_INPUT
from graphdebug.core.values import Json
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users

_Ask = Callable[..., Json]
_SETTLING_ROUNDS = 20
"""How many rounds of the event loop a prompt_toolkit application gets to take an answer."""


class _Asking(threading.local):
    argument = ""
    """The prompt of the `input` that is running on this thread."""


_asking = _Asking()


class _Keyboard(io.RawIOBase):
    """Stands under `sys.stdin`, which is where `input`, click, typer and rich all read."""

    name = "<stdin>"

    def __init__(self, ask: _Ask) -> None:
        self._ask = ask
        self._typed = b""

    def readinto(self, buffer: Any) -> int:
        if not self._typed and (answer := self._ask(_asking.argument)) != END_OF_INPUT:
            self._typed = f"{answer}\n".encode(errors="replace")
        data, self._typed = self._typed[: len(buffer)], self._typed[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def isatty(self) -> bool:
        """True for the user's own code. A library that heard so would go on to open the device."""
        return is_users(sys._getframe(1).f_code.co_filename)


def watch_prompts(ask: _Ask) -> None:
    stdin = io.TextIOWrapper(io.BufferedReader(_Keyboard(ask)), "utf-8")
    vars(sys).update(stdin=stdin, __stdin__=stdin)
    read_line = builtins.input

    @functools.wraps(read_line)
    def input(prompt: object = "", /) -> str:
        _asking.argument = str(prompt)
        try:
            return read_line(prompt)
        finally:
            _asking.argument = ""

    def getpass(prompt: str = "Password: ", *_: object, **__: object) -> str:
        if (answer := ask(prompt, password=True)) == END_OF_INPUT:
            raise EOFError
        return str(answer)

    vars(builtins)["input"] = input
    when_imported("getpass", lambda module: vars(module).update(getpass=getpass))
    _watch_read_pipes(stdin)
    when_imported("prompt_toolkit", lambda module: _watch_applications(module, ask))


def _watch_read_pipes(stdin: Any) -> None:
    """Has an asyncio stream on stdin ask when it needs data, and not wait on the descriptor."""
    connect = asyncio.BaseEventLoop.connect_read_pipe

    async def connect_read_pipe(loop: Any, make_protocol: Any, pipe: Any) -> Any:
        if pipe is not stdin and pipe is not stdin.buffer:
            return await connect(loop, make_protocol, pipe)
        protocol = make_protocol()
        reader = protocol._stream_reader

        async def wait_for_data(_: str) -> None:
            if data := await asyncio.to_thread(stdin.buffer.readline):
                reader.feed_data(data)
            else:
                reader.feed_eof()

        reader._wait_for_data = wait_for_data
        return SimpleNamespace(close=lambda: None), protocol

    asyncio.BaseEventLoop.connect_read_pipe = connect_read_pipe  # type: ignore[method-assign, assignment]


def _watch_applications(library: ModuleType, ask: _Ask) -> None:
    """Answers prompt_toolkit's applications, and so questionary's, by pressing their keys.

    Their own validators and key bindings then decide what the script gets.
    """
    inputs = importlib.import_module("prompt_toolkit.input.defaults")
    outputs = importlib.import_module("prompt_toolkit.output")
    run_async = library.Application.run_async
    pipe = inputs.create_pipe_input()
    keyboard = pipe.__enter__()
    # Naming `pipe` keeps it alive, and so open.
    vars(inputs)["create_input"] = lambda *_, **__: (pipe, keyboard)[1]

    @functools.wraps(run_async)
    async def run_and_answer(
        app: Any, pre_run: Callable[[], None] | None = None, *arguments: Any, **options: Any
    ) -> Any:
        def start() -> None:
            if pre_run:
                pre_run()
            app.create_background_task(_answer(app, ask))

        if app.input is not keyboard:  # The script gives it its keys.
            return await run_async(app, pre_run, *arguments, **options)
        app.output = app.renderer.output = outputs.DummyOutput()
        return await run_async(app, start, *arguments, **options)

    library.Application.run_async = run_and_answer


async def _answer(app: Any, ask: _Ask) -> None:
    """Asks until the application takes an answer."""
    while not app.is_done:
        app.renderer.render(app, app.layout)
        # questionary's lists have these two attributes.
        menus = (each for each in app.layout.find_all_controls() if hasattr(each, "pointed_at"))
        menu = next(menus, None)
        rows = {} if menu is None else _rows_of(menu)
        facts: dict[str, Json] = {"choices": list(rows)} if rows else {}
        if _hides_text(app.layout.current_control):
            facts["password"] = True
        answer = await asyncio.to_thread(ask, _screen_of(app), **facts)
        if answer == END_OF_INPUT:
            app.exit(exception=EOFError())
        elif menu is None:
            _type(app, answer)
        else:
            _pick(app, menu, rows, answer)
        for _ in range(_SETTLING_ROUNDS):
            await asyncio.sleep(0)


def _screen_of(app: Any) -> str:
    screen = app.renderer.last_rendered_screen
    rows = (screen.data_buffer[row] for row in range(screen.height))
    lines = ("".join(row[x].char for x in range(max(row, default=-1) + 1)) for row in rows)
    return "\n".join(line.rstrip() for line in lines if line.strip())


def _hides_text(control: Any) -> bool:
    for each in getattr(control, "input_processors", None) or ():
        is_on = getattr(each, "filter", lambda: True)()
        if is_on and type(getattr(each, "processor", each)).__name__ == "PasswordProcessor":
            return True
    return False


def _rows_of(menu: Any) -> dict[str, int]:
    """Returns the position of each choice that can be picked, by its text."""
    titles = ((each.title, index) for index, each in enumerate(menu.choices) if not each.disabled)
    return {
        title if isinstance(title, str) else "".join(part[1] for part in title): index
        for title, index in titles
    }


def _type(app: Any, text: str) -> None:
    """Types an answer and presses Enter. An empty answer keeps the prompt's default text."""
    if text:
        app.current_buffer.text = ""
    _press(app, *text, "c-m")
    if not app.is_done and getattr(app.current_buffer, "multiline", bool)():
        app.current_buffer.text = text
        _press(app, "escape", "c-m")


def _pick(app: Any, menu: Any, rows: dict[str, int], answer: str) -> None:
    """Picks a choice, or the checkboxes between commas. Any other answer is asked for again."""
    takes_several = any(each.keys == (" ",) for each in app.key_bindings.bindings)
    titles = [answer] if answer in rows else [x.strip() for x in answer.split(",") if x.strip()]
    if not rows.keys() >= set(titles) or (titles[1:] and not takes_several):
        return
    if titles and takes_several:
        menu.selected_options = []
    for title in titles:
        menu.pointed_at = rows[title]
        if takes_several:
            _press(app, " ")
    _press(app, "c-m")


def _press(app: Any, *keys: str) -> None:
    key_press = importlib.import_module("prompt_toolkit.key_binding").KeyPress
    named = importlib.import_module("prompt_toolkit.keys").Keys
    for key in keys:
        if not app.is_done:
            app.key_processor.feed(key_press(named(key) if key[1:] else key))
            app.key_processor.process_keys()
