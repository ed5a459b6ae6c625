"""Every checkpoint of every branch reads back as it was written, however it is stored."""

import json
import random
import sqlite3

import pytest

from graphdebug.core import patch
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.store.store import Store
from graphdebug.store.writer import NewCheckpoint
from tests.support.graphs import chain


def any_value(chance, depth=0):
    scalars = [None, True, 1, 1.0, 0, -0.0, "", "^", "^" + "a" * 22, "é\ud800", "long " * 200]
    kind = chance.random() if depth < 3 else 1
    if kind < 0.2:
        return [any_value(chance, depth + 2) for _ in range(chance.choice([0, 2, 40]))]
    if kind < 0.4:
        return {key: any_value(chance, depth + 1) for key in chance.sample("abc^", 3)}
    return chance.choice(scalars)


def changed(chance, value):
    if chance.random() < 0.1 or not (isinstance(value, list | dict) and value):
        return any_value(chance)
    if isinstance(value, list):
        at = chance.randrange(len(value))
        inner = [*value[:at], changed(chance, value[at]), *value[at + 1 :]]
        return chance.choice([[*value, any_value(chance)], value[:at], value[at:], inner])
    key = chance.choice(list(value))
    without = {other: item for other, item in value.items() if other != key}
    return chance.choice([value | {key: changed(chance, value[key])}, without, without | value])


@pytest.mark.parametrize("seed", range(3))
async def test_a_random_tree_reads_back(store, seed):
    chance, writer = random.Random(seed), store.writer()

    def entry(parent):
        old = parent.values if parent else dict.fromkeys("wxyz")
        new = old | {(key := chance.choice("wxyz")): changed(chance, old[key])}
        step = parent.checkpoint.step + 1 if parent else 0
        return NewCheckpoint(
            Checkpoint("step", step=step), new, patch.diff(old, new), [], [], Graph("e", "g")
        )

    moments = [await writer.begin(Launch("g", "/", "session"), entry(None))]
    for _ in range(400):
        parent = moments[-1] if chance.random() < 0.97 else chance.choice(moments)
        branch = parent.checkpoint.branch
        moments.append(await writer.append(branch, parent, entry(parent), fork=False))
    assert len((await store.run(1)).branches) > 3 and any(moment.base for moment in moments)
    history = store.history(1)
    for written in moments:
        read = await history.load(written.checkpoint.branch, written.checkpoint.step)
        assert json.dumps(read.values) == json.dumps(written.values)


def test_a_step_stores_only_what_it_adds(project):
    steps = {f"step{n}": "return {'log': [os.urandom(5_000).hex()]}" for n in range(100)}
    project.write("flow.py", chain(**steps))
    project.run("run", "flow.py", status=0)
    assert project.database.stat().st_size < 2 * 100 * 10_000


async def test_an_old_sqlite_is_named_and_not_called_damage(project, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(UsageError, match=r"graphdebug needs 3\.31"):
        await Store.open(project.database)
