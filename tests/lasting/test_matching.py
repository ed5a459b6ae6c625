"""What counts as a difference between two runs, and what does not."""

import datetime
import json
import random

import pytest

from graphdebug.core.checkpoints import StepReport
from graphdebug.debugger.playback.repeats import laid_out, with_repeats, without_repeats
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.parallel import allows, route_of
from graphdebug.debugger.queries.volatile import Supplied, Tolerance
from graphdebug.testing import ANY, Like

THEN = datetime.datetime(2026, 3, 9, 14, 5, 7, 123456, datetime.UTC)
NOW = datetime.datetime(2027, 11, 24, 9, 41, 30, 654321, datetime.UTC)


def knowing_ids():
    known = Supplied()
    known.add_generated("9a1c7e3d-2b4f-4a6c-8d0e-f1a2b3c4d5e6")
    return known


def matches(old, new, supplied=""):
    given = knowing_ids()
    given.add(supplied)
    then, now = (Period(at.timestamp(), at.timestamp() + 1) for at in (THEN, NOW))
    return Tolerance(then, now, given).matches(old, new)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%Y年%m月%d日"),
        *("%a %b %-d, %Y", "%A, %B %d, %Y", "%d %B %Y", "%c", "%H:%M", "%I:%M %p", "%s"),
        *("%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%d %H:%M:%S %Z", "%a, %d %b %Y %H:%M:%S GMT"),
        "%Y%m%d_%H%M%S",
    ],
)
def test_the_runs_own_clock_is_no_difference(spelling):
    assert matches(*(f"It is {at.strftime(spelling)}. Be kind." for at in (THEN, NOW)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "Ticket 3f2b8c1e-5a4d-4e6f-9b7a-1c2d3e4f5a6b",
            "Ticket 9a1c7e3d-2b4f-4a6c-8d0e-f1a2b3c4d5e6",
        ),
        ("run 3f2b8c1e", "run 9a1c7e3d"),
        ("Completed node: draft (0.3ms)", "Completed node: draft (12.5ms)"),
    ],
)
def test_generated_ids_and_measured_times_are_no_difference(old, new):
    assert matches(old, new)


@pytest.mark.parametrize(
    ("old", "new", "supplied"),
    [
        ("within 30 days", "within 14 days", ""),
        ("Pay 0.31", "Pay 1.2", ""),
        ("Order 123456", "Order 654321", ""),
        ("Due on 2026-05-01", "Due on 2026-06-01", ""),
        ("Due on 2026-03-09", "Due on 2027-11-24", "due = '2027-11-24'"),
        ("Commit 3f2b8c1e", "Commit 9a1c7e3d", {"commit": "3f2b8c1e"}),
        ("Order 3f2b8c1e", "Order 77aa7e3d", ""),
        ("It is Monday", "It is Wednesday", ""),
        ("Wait 1.5 s", "Wait 2.5 s", ""),
        ("Wait 1.5 s", "Wait 2.5 s", "PROMPT = 'Wait 2.5 s'"),
        ("It is 2026-03-09. Be kind.", "It is 2027-11-24. Be brief.", ""),
    ],
)
def test_anything_else_is_a_difference(old, new, supplied):
    assert not matches(old, new, supplied)


def test_a_difference_shows_only_what_counts():
    then, now = (Period(at.timestamp(), at.timestamp()) for at in (THEN, NOW))
    old, new = "2026-03-09: wait. Ticket 3f2b8c1e", "2027-11-24: pay 5. Ticket 9a1c7e3d"
    [found] = Tolerance(then, now, knowing_ids()).differences(old, new)
    assert (found.left, found.right) == ("2027-11-24: wait. Ticket 9a1c7e3d", new)


def test_only_parallel_work_may_finish_in_any_order():
    lanes = {"plan": "", "a/draft": "f.0", "b/draft": "f.1", "a/send": "f.0", "end": ""}
    route = route_of(StepReport("step", finished=(n,), lanes=(lane,)) for n, lane in lanes.items())
    assert allows(route, ["plan", "b/draft", "a/draft", "a/send", "end"])
    assert allows(route, ["plan", "a/draft", "a/send", "b/draft", "end"])
    assert not allows(route, ["plan", "a/send", "a/draft", "b/draft", "end"])
    assert not allows(route, ["plan", "a/draft", "a/send", "end", "b/draft"])


def test_like_pins_the_parts_that_it_names():
    pattern = Like("Paid ", ANY, " to ", ANY, ".")
    assert pattern == "Paid 4 to Ada."
    assert all(pattern != text for text in ("Paid 4 to Ada", "Owed 4 to Ada.", "Paid 4.", 4))
    assert Like("ab", ANY, "ba") != "aba"


@pytest.mark.parametrize("seed", range(40))
def test_a_recordings_file_reads_back_as_it_was_written(seed):
    chance, made = random.Random(seed), []

    def value(depth):
        kind = chance.choice(["text", "number", "old"] + ["list", "dict", "longer"] * (depth < 4))
        if kind == "old" and made:
            return chance.choice(made)
        if kind == "dict":
            keys = chance.sample(["$same", "$lines", "from", "a.b", "", "0", "x[1]", "a:b", "/"], 3)
            new = {key: value(depth + 1) for key in keys}
        elif kind in ("list", "longer"):
            lists = [each for each in made if isinstance(each, list)] if kind == "longer" else []
            new = [*chance.choice([[], *lists]), *(value(depth + 1) for _ in range(2))]
        else:
            new = chance.choice([1, 1.0, True, None, "a\nb" * 50, "c" * 120, "1"])
        made.append(new)
        return new

    document = {"one": value(1), "two": value(1)}
    read = with_repeats(json.loads(laid_out(without_repeats(document))))
    assert json.dumps(read) == json.dumps(document)
