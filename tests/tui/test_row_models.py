"""The rows of the panes, on stored runs long enough to page, against naive models."""

import asyncio
import random

import pytest

from graphdebug.core import patch
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import PrintEvent, TokenEvent
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.paths import MISSING, value_at
from graphdebug.core.values import same
from graphdebug.store.writer import NewCheckpoint
from graphdebug.tui.models.inspection import PAGE, Inspection, ValueLocation
from graphdebug.tui.models.outline import Outline
from graphdebug.tui.run.panes.event_log import Timeline
from tests.store.test_history import any_value, changed

LONG = 1_250
"""More steps than the timeline's first page and one later page."""


class StoredTree:
    """Writes a run, and remembers the checkpoints and events that lead to each branch's tip."""

    def __init__(self, store):
        self.store, self.writer = store, store.writer()
        self.paths, self.events = {}, {}

    @property
    def history(self):
        return self.store.history(self.writer.run)

    async def add(self, branch=None, after=None, *, state=None, scopes=None, events=()):
        """Extends `branch`, or forks it after the step `after`."""
        path = self.paths.get(branch, [])[: None if after is None else after + 1]
        values = {"state": state or {}, "scopes": scopes or {}}
        change = patch.diff(path[-1].values if path else {}, values)
        checkpoint = Checkpoint("step", step=len(path))
        new = NewCheckpoint(checkpoint, values, change, events, [], Graph("engine", "graph"))
        if path:
            loaded = await self.writer.append(branch, path[-1], new, fork=after is not None)
        else:
            loaded = await self.writer.begin(Launch("graph", "/", "session"), new)
        self.paths[loaded.checkpoint.branch] = [*path, loaded]
        self.events[position(loaded)] = events
        return loaded

    def events_to(self, branch, step):
        path = self.paths[branch][: step + 1]
        return [(n, event) for n, each in enumerate(path) for event in self.events[position(each)]]


def position(loaded):
    return loaded.checkpoint.branch, loaded.checkpoint.step


def prints(chance):
    words = [chance.choice(["red", "green", "Red fox"]) for _ in range(chance.randrange(3))]
    return [PrintEvent("node", f"{word} {chance.random()}", "stdout") for word in words]


def rows_of(timeline):
    return [timeline[index] for index in range(len(timeline))]


@pytest.fixture
def tree(store):
    return StoredTree(store)


@pytest.mark.parametrize("seed", range(4))
async def test_an_outline_has_each_step_and_each_other_branch_once(store, tree, seed):
    chance = random.Random(seed)
    await tree.add()
    for _ in range(150):
        branch = chance.choice([max(tree.paths), chance.choice(list(tree.paths))])
        after = chance.randrange(len(tree.paths[branch])) if chance.random() < 0.2 else None
        await tree.add(branch, after)
    branches = {each.ref.branch: each for each in (await store.run(1)).branches}
    depths = set()
    for unfolded, path in tree.paths.items():
        outline = Outline(branches, unfolded)
        rows = [outline.row(index) for index in range(outline.count)]
        steps = [(row.branch, row.step) for row in rows if not row.is_folded]
        assert steps == [(unfolded, step) for step in range(len(path))]
        folded = sorted(row.branch for row in rows if row.is_folded)
        assert folded == sorted(branches.keys() - {unfolded})
        for index, row in enumerate(rows):
            assert outline.index_of(row.branch, row.step) == index
            if row.is_folded:
                above = next(each for each in rows[index::-1] if not each.is_folded)
                pairs = zip(path, tree.paths[row.branch], strict=False)
                assert above.step == sum(ours is theirs for ours, theirs in pairs) - 1
                assert row.depth <= rows[index - 1].depth + rows[index - 1].is_folded
                depths.add(row.depth)
            else:
                assert row.follows_fork == (index > 0 and rows[index - 1].is_folded)
    assert max(depths) >= 1


async def test_a_timeline_pages_and_searches_back_through_nested_forks(tree):
    chance, branch = random.Random(0), 1
    await tree.add(events=prints(chance))
    while (tip := len(tree.paths[branch]) - 1) < LONG:
        is_fork = tip % 400 == 399 and branch <= tip // 400 + 1
        loaded = await tree.add(branch, tip - 5 if is_fork else None, events=prints(chance))
        branch = loaded.checkpoint.branch
    assert branch == 4
    timeline = Timeline()
    for branch, step in [(4, LONG), (1, 399), (4, 99), (3, 100), (4, 1_100), (2, 0)]:
        checkpoint, expected = tree.paths[branch][step].checkpoint, tree.events_to(branch, step)
        timeline.narrow([])
        assert await timeline.move_to(tree.history, checkpoint)
        assert not await timeline.move_to(tree.history, checkpoint)
        assert timeline.first_step == max(step - 99, 0)
        while timeline.first_step:
            assert rows_of(timeline) == [row for row in expected if row[0] >= timeline.first_step]
            assert len(timeline) + await timeline.read_earlier() == len(timeline)
        assert rows_of(timeline) == expected

        searched = Timeline()
        await searched.move_to(tree.history, checkpoint)
        searched.narrow(["fox", "red"])
        while searched.is_searching:
            await searched.search()
        assert rows_of(searched) == [row for row in expected if "fox" in row[1].text]


async def test_a_running_step_shows_until_it_is_stored(tree):
    first, timeline = await tree.add(), Timeline()
    await timeline.move_to(tree.history, first.checkpoint)
    said = PrintEvent("node", "hello", "stdout")
    for event in (TokenEvent("node", "a"), said, TokenEvent("node", "b")):
        timeline.note(event)
    assert rows_of(timeline) == [(None, said), (None, TokenEvent("node", "ab"))]
    second = await tree.add(1, events=[said])
    timeline.commit(second, first, [said])
    assert rows_of(timeline) == [(1, said)]
    assert not await timeline.move_to(tree.history, second.checkpoint)


async def test_a_filter_finds_an_early_event_of_a_long_running_step(tree):
    timeline = Timeline()
    await timeline.move_to(tree.history, (await tree.add()).checkpoint)
    events = [PrintEvent("node", text, "stdout") for text in ["needle", *["hay"] * 500, "needle"]]
    for event in events[:-1]:
        timeline.note(event)
    timeline.narrow(["needle"])
    while timeline.is_searching:
        await timeline.search()
    timeline.note(events[-1])
    while timeline.is_searching:
        await timeline.search()
    assert rows_of(timeline) == [(None, events[0]), (None, events[-1])]


async def test_a_page_read_for_one_branch_is_not_added_to_another(tree):
    for step in range(110):
        await tree.add(1 if step else None, events=[PrintEvent("node", "first", "stdout")])
    for step in range(1, 110):
        await tree.add(*((1, 0) if step == 1 else (2,)), events=[PrintEvent("node", "2", "stdout")])
    timeline, history = Timeline(), tree.history
    await timeline.move_to(history, tree.paths[1][-1].checkpoint)
    await asyncio.gather(
        timeline.move_to(history, tree.paths[2][-1].checkpoint), timeline.read_earlier()
    )
    await timeline.read_earlier()
    assert rows_of(timeline) == tree.events_to(2, 109)


def marks_in(value, before, path=()):
    """Returns the mark of each path under `value`, by plain recursion."""
    shown = before if value is MISSING else value
    if not isinstance(shown, dict | list) or (not shown and path):
        return {}
    marks = {}
    for side in (shown, before if type(before) is type(shown) else shown):
        for key in side if isinstance(side, dict) else range(len(side)):
            new, old = value_at(value, [key]), value_at(before, [key])
            mark = "" if same(new, old) else "changed"
            marks[*path, key] = "added" if old is MISSING else "removed" if new is MISSING else mark
            marks |= marks_in(new, old, (*path, key))
    return marks


def unfold_all(inspection, loaded, parent):
    while True:
        rows = inspection.rows(loaded, parent)
        closed = [row for row in rows if row.left_out or (row.has_items and not row.is_open)]
        if not closed:
            return rows
        for row in closed:
            if row.left_out:
                inspection.show_more(row.location)
            else:
                inspection.set_open(row.location, True)


@pytest.mark.parametrize("seed", range(3))
async def test_an_unfolded_state_marks_what_each_step_did(tree, seed):
    chance = random.Random(seed)
    state = {key: any_value(chance) for key in "xy"} | {"long": list(range(PAGE + 5))}
    await tree.add(state=state)
    for step in range(1, 30):
        key = chance.choice(list(state))
        old, state = state, state | {key: changed(chance, state[key])}
        await tree.add(1, state=state)
        loaded, parent = await tree.history.load(1, step), await tree.history.load(1, step - 1)
        rows = unfold_all(Inspection(), loaded, parent)
        marks = marks_in(state, old)
        assert {row.location.path: row.mark for row in rows} == marks and len(rows) == len(marks)


async def test_a_long_list_shows_its_end_and_a_long_object_its_start(tree):
    size, inspection = 5 * PAGE, Inspection()
    state = {"list": list(range(size)), "object": {f"k{n}": n for n in range(size)}}
    loaded = await tree.add(state=state, scopes={"a": {"x": 1}, "a/b": {"y": 2}})
    locations = [ValueLocation("", (key,)) for key in state]
    for location in locations:
        inspection.set_open(location, True)
    for shown in (PAGE, 4 * PAGE):
        rows = inspection.rows(loaded, None)
        assert [row.location.scope for row in rows[:5]] == ["a/b", "a/b", "a", "a", ""]
        more = [("more", size - shown)]
        items = [("more", r.left_out) if r.left_out else r.value for r in rows[4:] if r.depth]
        assert items == [*more, *range(size - shown, size), *range(shown), *more]
        for location in locations:
            inspection.show_more(location)
