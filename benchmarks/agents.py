"""Whole commands on a chat of many turns in an agent framework, against the plain program."""

import contextlib
from collections.abc import Iterator
from functools import partial

from benchmarks.commands import Program, program
from benchmarks.figures import Figure, medians
from benchmarks.provider import serving

_TURNS, _FEW_TURNS = 300, 30
_RUN = ("--inputs", "turns.txt")
_MB = 1e6


def measure() -> Iterator[Figure]:
    with serving() as environment:
        with _chat("chat_openai_agents", _TURNS, environment) as chat:
            times = medians(partial(chat.new_run, *_RUN), chat.plain, rounds=3)
            yield Figure(f"A chat of {_TURNS} turns in OpenAI Agents", *times, "s", 1.5)
        with _chat("chat_pydantic_ai", _TURNS, environment) as chat:
            run, plain, check = medians(
                partial(chat.new_run, *_RUN), chat.plain, partial(chat.command, "check"), rounds=3
            )
            yield Figure(f"A chat of {_TURNS} turns in Pydantic AI", run, plain, "s", 1.5)
            yield Figure("`check` of that chat", check, plain, "s", 1.5)
            many = _printed_events(chat)
        with _chat("chat_pydantic_ai", _FEW_TURNS, environment) as chat:
            chat.new_run(*_RUN)
            work = f"`show --events --json`, {_TURNS} turns against {_FEW_TURNS}"
            yield Figure(work, many, _printed_events(chat), "MB", 12)


@contextlib.contextmanager
def _chat(name: str, turns: int, environment: dict[str, str]) -> Iterator[Program]:
    with program(name, turns, environment) as chat:
        lines = (f"This is turn {number}.\n" for number in range(turns))
        (chat.folder / "turns.txt").write_text("".join(lines))
        yield chat


def _printed_events(chat: Program) -> float:
    chat.command("show", "1.1", "--events", "--json")
    return len(chat.output.encode()) / _MB
