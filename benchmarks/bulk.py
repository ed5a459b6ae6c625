"""Many questions, many prints and many branches at once."""

import json
from collections.abc import Iterator
from functools import partial

from benchmarks.commands import program
from benchmarks.figures import Figure, medians
from benchmarks.provider import serving


def measure() -> Iterator[Figure]:
    with program("many_questions", 500) as questions:
        ours = partial(questions.new_run, "--input", "{}", "--answer-all", "y")
        yield Figure("500 questions with `--answer-all`", *medians(ours, questions.plain), "s", 2)
    times = medians(partial(_printing, 50_000), partial(_printing, 5_000))
    yield Figure("Printing 50,000 tokens on one line, against 5,000", *times, "ms", 12)
    with serving() as environment, program("triage", 10, environment) as triage:
        triage.command("explore", "flow.py", "--input", '{"ticket": "It broke"}', "--json")
        replay = partial(triage.command, "replay", "1.1", "--step", "0", "--keep-answers")
        check = partial(triage.command, "check", *(f"1.{number}" for number in range(1, 101)))
        yield Figure(
            "`check` of 100 branches, against one `replay`", *medians(check, replay), "s", 5
        )


def _printing(tokens: int) -> float:
    with program("print_tokens", tokens) as printer:
        printer.new_run("--input", "{}")
        printer.command("show", "last", "--json")
        return float(json.loads(printer.output)["state"]["seconds"]) * 1000
