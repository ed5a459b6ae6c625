"""Rebuilds saved steps from what a LangGraph server's API shows of a thread.

Its history has each checkpoint's values, tasks and questions, and its runs have the answers. It
does not show the channels that route the graph, so those are inferred from the tasks that are due.
"""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import messages_from_dict
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.constants import START
from langgraph.types import Interrupt, Send
from pydantic import TypeAdapter

from graphdebug.core.errors import UsageError
from graphdebug.core.saved_threads import NOT_SAVED
from graphdebug.core.values import Json
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.importing.steps import FORMAT, OtherGraph, SavedStep
from graphdebug.engines.langgraph.private.checkpoints import interrupt_id
from graphdebug.engines.support.plain import plain

_SENDS = "a server does not show the input of a task that a Send made"
_SIBLINGS = "a server does not show where a finished parallel task goes next"
_WAITS = "a server does not show what a join or a deferred node has been waiting for"
_UNSEEN = "it was asked inside a subgraph or a @task that the server does not show"
_COMMAND = "a Command changed the state together with an answer"
_RESUMES = "the server's runs do not have exactly one answer for each of its questions"
_OTHER_IDS = "its tasks are not those that this code and this LangGraph would run"
_INTERRUPT_ID = re.compile(r"[0-9a-f]{32}")
_MAX_QUESTIONS = 1_000


class ServerHistory:
    def __init__(self, thread: str, states: list[Json], runs: list[Json]) -> None:
        self._thread = thread
        self._states = {_place(state["checkpoint"]): state for state in states}
        self._children = {
            (place[0], state["parent_checkpoint"]["checkpoint_id"]): state
            for place, state in sorted(self._states.items())
            if state.get("parent_checkpoint")
        }
        self._runs = sorted(runs, key=lambda run: run["created_at"])
        self._numbers = {run["run_id"]: number for number, run in enumerate(self._runs)}

    def step(self, graph: Any, namespace: str, checkpoint_id: str) -> SavedStep:
        if not hasattr(graph, "builder"):
            raise UsageError(
                "a server does not show the @task results of an @entrypoint."
                " Import from its database instead"
            )
        state = self._states[namespace, checkpoint_id]
        child = self._children.get((namespace, checkpoint_id))
        tasks = [task for task in state["tasks"] if not _is_call(task)]
        if strays := [task["name"] for task in tasks if task["name"] not in graph.nodes]:
            raise OtherGraph(f"this one has no node {strays[0]}")
        step = SavedStep(graph, None, self._saved(graph, state, tasks))
        commands = self._commands(state, child)
        gaps = [*self._gaps(graph, state, tasks, child)]
        if {task["id"] for task in tasks} != step.tasks.keys():
            gaps.append(_OTHER_IDS)
        if any(each.get("update") or each.get("goto") for each in commands):
            gaps.append(_COMMAND)
        has_run = bool(child and child["metadata"]["source"] == "loop")
        for task in (task for task in tasks if task["id"] in step.tasks):
            writes = step.writes[task["id"]] = _results(graph, task)
            if has_run:
                due = child["tasks"] if child and len(tasks) == 1 else ()
                routes = [(f"branch:to:{each['name']}", None) for each in due if _is_pull(each)]
                writes += routes or [("__no_writes__", None)]
            if task["interrupts"]:
                has_ended = bool(writes)
                asked = [Interrupt(each["value"], each["id"]) for each in task["interrupts"]]
                writes.append((private.INTERRUPT, asked))
                if not task["checkpoint"]:
                    gaps.append(_add_answers(step, task, commands, has_ended))
        step.gap = next(filter(None, gaps), "")
        return step

    def _saved(self, graph: Any, state: Json, tasks: list[Json]) -> CheckpointTuple:
        shown = state["values"] if isinstance(state["values"], dict) else {}
        values = {key: _revived(graph.channels.get(key), each) for key, each in shown.items()}
        for task in tasks:
            name = task["name"]
            if name == START:
                values[START] = dict(_results(graph, task))
            elif _is_pull(task):
                is_deferred = graph.builder.nodes[name].defer
                values[f"branch:to:{name}"] = (None, True) if is_deferred else None
            else:
                values.setdefault("__pregel_tasks", []).append(Send(name, NOT_SAVED))
        namespace, key = _place(state["checkpoint"])
        checkpoint: Any = {
            "v": FORMAT,
            "id": key,
            "ts": state["created_at"],
            "channel_values": values,
            "channel_versions": dict.fromkeys(values, state["metadata"]["step"] + 2),
            "versions_seen": {},
            "updated_channels": None,
        }
        where = {"thread_id": self._thread, "checkpoint_ns": namespace, "checkpoint_id": key}
        return CheckpointTuple({"configurable": where}, checkpoint, state["metadata"])

    def _commands(self, state: Json, child: Json) -> list[Json]:
        """Returns the commands of the runs after the one that made `state`, up to `child`'s."""
        first = self._numbers.get(state["metadata"].get("run_id"), len(self._runs)) + 1
        last = self._numbers.get(child["metadata"].get("run_id"), -1) if child else len(self._runs)
        commands = (run.get("kwargs", {}).get("command") for run in self._runs[first : last + 1])
        return list(filter(None, commands))

    def _gaps(self, graph: Any, state: Json, tasks: list[Json], child: Json) -> Iterator[str]:
        if len(tasks) < len(state["tasks"]):
            yield _UNSEEN
        if not all(map(_is_pull, tasks)):
            yield _SENDS
        if tasks[1:] and (child or any(task.get("result") is not None for task in tasks)):
            yield _SIBLINGS
        due = {task["name"] for task in tasks}
        if not due or START in due:
            return
        if any(spec.defer and name not in due for name, spec in graph.builder.nodes.items()):
            yield _WAITS
        for sources, target in graph.builder.waiting_edges:
            ran = (names for names in self._earlier_tasks(state) if names & {target, *sources})
            if target not in due and target not in next(ran, {target}):
                yield _WAITS

    def _earlier_tasks(self, state: Json) -> Iterator[set[str]]:
        while state := self._states.get(_place(state.get("parent_checkpoint") or {})):
            yield {task["name"] for task in state["tasks"]}


def _add_answers(step: SavedStep, task: Json, commands: list[Json], has_ended: bool) -> str:
    """Gives a task the answers that it took. Returns why those are not exact, or ""."""
    namespace, last = step.namespace_of(step.tasks[task["id"]]), task["interrupts"][-1]["id"]
    ids: list[str] = []
    while last not in ids and len(ids) < _MAX_QUESTIONS:
        ids.append(interrupt_id(namespace, len(ids)))
    is_own = ids[-1] == last
    if not is_own:
        ids = [each["id"] for each in task["interrupts"]]
    answers = []
    for resume in (each["resume"] for each in commands if each.get("resume") is not None):
        if isinstance(resume, dict) and resume and all(map(_INTERRUPT_ID.fullmatch, resume)):
            answers += [resume[key] for key in ids if key in resume]
        else:
            answers.append(resume)
    if not is_own:
        if len(ids) == len(answers):
            step.inner_answers.update(zip(ids, answers, strict=True))
        return _UNSEEN
    earlier = len(ids) - 1
    taken = earlier + 1 if has_ended else earlier
    step.writes[task["id"]].append((private.RESUME, answers[:taken]))
    # Without the last answer the pause itself is still exact, and can be given a new one.
    return "" if earlier <= len(answers) <= taken else _RESUMES


def _results(graph: Any, task: Json) -> list[tuple[str, Any]]:
    if task.get("error"):
        return [(private.ERROR, task["error"])]
    result = task.get("result") if isinstance(task.get("result"), dict) else {}
    return [
        (key, _revived(graph.channels.get(key), each))
        for key, value in result.items()
        for each in (
            value["$writes"] if isinstance(value, dict) and "$writes" in value else [value]
        )
    ]


def _revived(channel: Any, value: Json) -> Any:
    """Returns a value as its channel's type has it. No class that the data names is loaded."""
    with contextlib.suppress(Exception):  # The type may be any class, and the value may not fit.
        if isinstance(value, list) and value and all(map(_is_message, value)):
            return messages_from_dict([{"type": each["type"], "data": each} for each in value])
        if _is_message(value):
            return _revived(channel, [value])[0]
        typed = _adapter_of(channel.ValueType).validate_python(value)
        # Validation also drops keys and converts numbers, which LangGraph would not have done.
        return value if plain(typed) == typed else typed
    return value


@functools.cache
def _adapter_of(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)


def _is_message(value: Json) -> bool:
    return isinstance(value, dict) and {"type", "content", "additional_kwargs"} <= value.keys()


def _is_pull(task: Json) -> bool:
    return bool(task["path"][0] == "__pregel_pull")


def _is_call(task: Json) -> bool:
    """Returns True for a `@task` call, whose path holds that of its caller."""
    return not _is_pull(task) and not isinstance(task["path"][1], int)


def _place(checkpoint: Json) -> tuple[str, str]:
    return checkpoint.get("checkpoint_ns", ""), checkpoint.get("checkpoint_id", "")
