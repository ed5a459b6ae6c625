"""Whole commands on a long conversation, against the plain program."""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.commands import Program, program
from benchmarks.figures import Figure, medians
from benchmarks.provider import serving

_PROGRAMS = {"LangGraph": ("long_chat", 1.2), "our runtime": ("long_chat_native", 1.5)}
_RUN = ("--input", '{"messages": [{"role": "user", "content": "hi"}]}', "--answer", "y")
_REPLAY = ("replay", "1.1", "--step", "0", "--answer", "y", "--offline")
_MB = 1e6


def measure() -> Iterator[Figure]:
    with serving() as environment:
        for engine, (name, limit) in _PROGRAMS.items():
            for calls, rounds in ((300, 3), (1_000, 1)):
                with program(name, calls, environment) as chat:
                    others = [partial(_with_saver, chat)] * (engine == "LangGraph")
                    ours, plain, *saved = medians(
                        partial(chat.new_run, *_RUN), chat.plain, *others, rounds=rounds
                    )
                yield Figure(f"A chat of {calls:,} calls on {engine}", ours, plain, "s", limit)
                for seconds in saved:
                    yield Figure("… the program itself with `SqliteSaver`", seconds, plain, "s")
        with program("long_chat", 300, environment) as chat:
            chat.new_run(*_RUN)
            size = chat.database.stat().st_size / _MB
            yield Figure("Database for 300 calls, against its budget", size, 2.8, "MB", 1)
            times = medians(partial(chat.command, *_REPLAY), chat.plain, rounds=3)
            yield Figure("Replaying 300 calls on LangGraph from recordings", *times, "s", 1.1)
        sizes = [_recordings(calls, environment) for calls in (300, 30)]
        yield Figure("Exported recordings, 300 calls against 30", *sizes, "MB", 12)


def _with_saver(chat: Program) -> float:
    seconds = chat.seconds([sys.executable, "flow.py", "--sqlite"])
    (chat.folder / "saver.db").unlink()
    return seconds


def _recordings(calls: int, environment: dict[str, str]) -> float:
    with program("long_chat", calls, environment) as chat:
        chat.new_run(*_RUN)
        chat.command("export", "1", "--output", "test_chat.py", "--json")
        return (chat.folder / "test_chat.recordings.json").stat().st_size / _MB
