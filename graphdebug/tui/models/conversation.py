"""The messages along one branch, each with the step that made it and the agent that said it.

A sub-agent's messages leave the state when it ends, so they are collected from every step.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from graphdebug.core import patch
from graphdebug.core.chat import calls_in, content_text, conversation_key, message_type
from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.events import Event, ModelEvent, NodeEvent, Task, ToolEvent
from graphdebug.core.values import Json, same, to_bytes
from graphdebug.debugger.queries.differences import shared_length
from graphdebug.debugger.queries.questions import rejected_calls
from graphdebug.store.history import LOOK_BACK, History
from graphdebug.store.model import LoadedCheckpoint

_PAGE = 100
_QUICKLY_READ = 500
"""A branch of more steps has its end shown first."""
_STEPS_BETWEEN_COPIES = 16
_NEARBY = 200
"""How many entries may lie between a tool call and its result."""


@dataclass(eq=False, slots=True)
class Agent:
    """One call of a subgraph that has messages."""

    name: str
    scope: str
    task: Task | None

    @property
    def depth(self) -> int:
        return self.scope.count("/") + 1

    def is_at(self, scope: str, task: Task | None) -> bool:
        """Returns True if a node in this scope and task belongs to this agent."""
        is_in_task = self.task is None or self.task.holds(task)
        return is_in_task and self.scope.partition("#")[0] == scope


@dataclass(eq=False, slots=True)
class Entry:
    message: Json
    step: int
    """The step that made it."""
    index: int
    """Its place in the state's list at that step."""
    agent: Agent | None = None
    call: Json = None
    """For a tool's result, the call that it answers."""
    is_edited: bool = False
    text: str = ""
    """What a search looks through, in lower case."""
    is_rejected: bool = False
    """True for the result that a tool call got because a person rejected it."""

    @property
    def has_failed(self) -> bool:
        is_error = isinstance(self.message, dict) and self.message.get("status") == "error"
        return is_error and not self.is_rejected


@dataclass(slots=True)
class ChatStep:
    checkpoint: Checkpoint
    turn: int
    entries: list[Entry]
    """The transcript is the first `length` of these. Later steps append to the same list."""
    length: int
    roots: list[Entry]
    """An entry for each message in the root's state. Later steps append to this list too."""
    agents: dict[str, Agent]
    """The running sub-agents, by scope."""
    said: list[Entry] = field(default_factory=list)
    is_whole: bool = True
    """False if `entries` are only the latest, and `turn` is not known yet."""
    rejected: list[tuple[Json, Json]] = field(default_factory=list)
    """The name and arguments of each rejected tool call whose result is still to come."""

    def asker_of(self, interrupt: Interrupt) -> str:
        """Names the agent that asks, and its own tool calls that wait."""
        scope = "/".join(interrupt.scope)
        inside = (a for a in self.agents.values() if a.is_at(scope, interrupt.task))
        agent = next(inside, None)
        recent = range(self.length - 1, max(self.length - _NEARBY, 0) - 1, -1)
        own = (n for n in recent if self.entries[n].agent is agent and not self.entries[n].call)
        index = next(own, None) if agent or not scope else None
        calls = [] if index is None else unanswered_calls(self.entries, index, self.length)
        counts = Counter(str(call.get("name")) for call in calls)
        tools = ", ".join(f"{name} ×{n}" if n > 1 else name for name, n in counts.items())
        if agent:
            return f"{agent.name}› {tools or interrupt.node}"
        if counts.keys() == {interrupt.path}:
            return tools
        return f"{tools} · {interrupt.path}" if tools else interrupt.path


class Conversation:
    def __init__(self) -> None:
        self.branch = 0
        self.steps: list[ChatStep] = []
        self.eventful: list[int] = []
        """The steps at which something was said, changed or asked."""
        self._copies: list[Json] = []
        self._reading = asyncio.Lock()
        self._last: LoadedCheckpoint | None = None

    async def read(self, history: History, branch: int, tip: int) -> None:
        """Follows `branch` to `tip`. It reads only the steps that it does not have."""
        async with self._reading:
            if branch != self.branch:
                await self._keep_shared_steps(history, branch)
            await self._read_steps(history, branch, len(self.steps), tip)

    @classmethod
    async def ending_at(cls, history: History, checkpoint: Checkpoint) -> ChatStep | None:
        """Returns a long branch's step with only its latest messages, to draw at once.

        Returns None for a short branch, which is quick to read whole.
        """
        if checkpoint.step <= _QUICKLY_READ:
            return None
        recent, start = cls(), checkpoint.step - LOOK_BACK
        recent._last = loaded = await history.load(checkpoint.branch, start)
        earlier = [Entry(each, start, n) for n, each in enumerate(state_messages(loaded.state))]
        recent.steps = [ChatStep(loaded.checkpoint, 0, earlier, len(earlier), earlier.copy(), {})]
        await recent._read_steps(history, checkpoint.branch, start + 1, checkpoint.step)
        end = recent.steps[-1]
        # The first of those steps has got all that a running sub-agent had said before.
        known = [*takewhile(lambda entry: entry.step > start + 1, reversed(end.entries))][::-1]
        return replace(end, entries=known, length=len(known), is_whole=False) if known else None

    async def _read_steps(self, history: History, branch: int, start: int, tip: int) -> None:
        for first in range(start, tip + 1, _PAGE):
            last = min(first + _PAGE - 1, tip)
            checkpoints = await history.checkpoints(branch, first, last)
            patches = await history.patches(branch, first, last)
            for checkpoint, changes in zip(checkpoints, patches, strict=True):
                values = patch.apply(self._last and self._last.values, changes)
                await self._add(history, LoadedCheckpoint(checkpoint, values), changes)

    def step_at(self, checkpoint: Checkpoint) -> ChatStep | None:
        """Returns None for a checkpoint that is not on this branch, or has not been read."""
        found = self.steps[checkpoint.step : checkpoint.step + 1]
        return found[0] if found and found[0].checkpoint.branch == checkpoint.branch else None

    async def load(self, history: History, step: int) -> LoadedCheckpoint:
        """Returns a checkpoint to show, at a cost that does not grow with its state."""
        copy, extra = divmod(step, _STEPS_BETWEEN_COPIES)
        checkpoint, values = self.steps[step].checkpoint, self._copies[copy]
        patches = await history.patches(checkpoint.branch, step - extra + 1, step)
        return LoadedCheckpoint(checkpoint, patch.apply(values, [x for p in patches for x in p]))

    async def _keep_shared_steps(self, history: History, branch: int) -> None:
        shared = 0
        for owner, first, last in await history.step_ranges(branch, 0, len(self.steps) - 1):
            shared += sum(each.checkpoint.branch == owner for each in self.steps[first : last + 1])
        self._last = await self.load(history, shared - 1) if shared else None
        self.branch, self.steps = branch, self.steps[:shared]
        self.eventful = [step for step in self.eventful if step < shared]
        self._copies = self._copies[: -(-shared // _STEPS_BETWEEN_COPIES)]
        if self._last:
            end, messages = self.steps[-1], state_messages(self._last.state)
            entries, roots = end.entries[: end.length], end.roots[: len(messages)]
            self.steps[-1] = replace(end, entries=entries, roots=roots)

    async def _add(self, history: History, loaded: LoadedCheckpoint, changes: patch.Patch) -> None:
        checkpoint = loaded.checkpoint
        old = self.steps[-1] if self.steps else ChatStep(checkpoint, 0, [], 0, [], {})
        before = self._last or LoadedCheckpoint(checkpoint, {"state": {}, "scopes": {}})
        turn = old.turn + (checkpoint.kind == "input")
        step = ChatStep(checkpoint, turn, old.entries, 0, old.roots, {})
        step.rejected = (
            [] if checkpoint.kind == "input" else old.rejected + rejected_calls(checkpoint)
        )
        ended = [agent for scope, agent in old.agents.items() if scope not in loaded.scopes]
        if ended:
            events = await history.events(checkpoint.branch, checkpoint.step, checkpoint.step)
            for agent in sorted(ended, key=lambda agent: -agent.depth):
                for message in _last_words(agent, [event for _, event in events]):
                    _add_nested(step, agent, message, -1)
        for scope, state in loaded.scopes.items():
            if messages := state_messages(state):
                outer = loaded.scopes.get(scope.rpartition("/")[0], loaded.state)
                known = state_messages(before.scopes[scope] if scope in old.agents else outer)
                agent = old.agents.get(scope) or _new_agent(scope, loaded.task_of(scope), known)
                step.agents[scope] = agent
                if scope not in old.agents:
                    known = known[: shared_length(known, messages)]
                _follow_nested(step, agent, known, messages)
        _follow_root(step, *_root_messages(before.state, loaded.state, changes))
        step.length = len(step.entries)
        inner = (before.scopes.get(scope, state) for scope, state in loaded.scopes.items())
        has_changed = checkpoint.changed or not all(map(same, inner, loaded.scopes.values()))
        if step.said or has_changed or checkpoint.kind != "step" or checkpoint.static_pause:
            self.eventful.append(checkpoint.step)
        if checkpoint.step % _STEPS_BETWEEN_COPIES == 0:
            self._copies.append(loaded.values)
        self.steps.append(step)
        self._last = loaded


def state_messages(state: Json) -> list[Json]:
    key = conversation_key(state) if isinstance(state, dict) else None
    return state[key] if key else []


def has_messages(loaded: LoadedCheckpoint) -> bool:
    return any(map(state_messages, (loaded.state, *loaded.scopes.values())))


def unanswered_calls(entries: Sequence[Entry], index: int, length: int) -> list[Json]:
    """Returns the tool calls of an entry that have no result among the first `length` entries."""
    calls = calls_in(entries[index].message)
    later = entries[index + 1 : min(index + _NEARBY, length)] if calls else ()
    return [call for call in calls if all(each.call != call for each in later)]


def call_behind(entry: Entry, events: Sequence[Event]) -> ToolEvent | ModelEvent | None:
    """Returns the call that gave a result or a reply, among the events of its step."""
    own = [each for each in events if not entry.agent or entry.agent.task in (None, each.task)]
    if message_type(entry.message) == "tool":
        call = entry.call or entry.message
        named = [e for e in own if isinstance(e, ToolEvent) and e.name == call.get("name")]
        exact = [each for each in named if same(each.args, call.get("args"))]
        return next(iter(exact or (named if len(named) == 1 else ())), None)
    calls = [each for each in own if isinstance(each, ModelEvent)]
    said = content_text(entry.message["content"])
    alike = [each for each in calls if content_text((each.reply or {}).get("content")) == said]
    return next(reversed(alike or calls), None)


def _new_agent(scope: str, task: Task | None, outer: list[Json]) -> Agent:
    """Returns an agent that is named after the tool that runs it, or else after its node."""
    asking = next((m for m in reversed(outer[-_NEARBY:]) if message_type(m) != "tool"), None)
    calls = calls_in(asking)
    calls = calls[task.number - 1 : task.number] if task else calls
    return Agent(str(calls[0].get("name")) if len(calls) == 1 else scope, scope, task)


def _last_words(agent: Agent, events: Sequence[Event]) -> Iterator[Json]:
    """Yields the messages of an agent's last step, which no checkpoint has in its state."""
    for event in events:
        if isinstance(event, NodeEvent) and agent.is_at(event.node.rpartition("/")[0], event.task):
            yield from state_messages(event.update)


def _follow_nested(step: ChatStep, agent: Agent, old: list[Json], new: list[Json]) -> None:
    """Adds a sub-agent's new messages. At its start, `old` are those it got from its parent."""
    start = shared_length(old, new)
    kept = set(map(to_bytes, old[start:]))
    if gone := kept - set(map(to_bytes, new[start:])):
        step.entries = [
            each
            for each in step.entries
            if each.agent is not agent or to_bytes(each.message) not in gone
        ]
    for index, message in enumerate(new[start:], start):
        if to_bytes(message) not in kept:
            _add_nested(step, agent, message, index)


def _add_nested(step: ChatStep, agent: Agent, message: Json, at: int) -> None:
    entries, place = step.entries, len(step.entries)
    # Agents that run side by side each keep their messages together.
    for index in range(place - 1, max(place - _NEARBY, 0) - 1, -1):
        other = entries[index].agent
        if other is None:
            break
        if other is agent or other.scope.startswith(f"{agent.scope}/"):
            place = index + 1
            break
    if place < len(entries):
        step.entries = entries = entries.copy()
    if message_type(message) == "ai" and isinstance(message.get("name"), str):
        agent.name = message["name"]
    entries.insert(
        place, _new_entry(step, message, at, agent, entries[max(place - _NEARBY, 0) : place])
    )


def _root_messages(
    before: Json, state: Json, changes: patch.Patch
) -> tuple[list[Json], list[Json], int]:
    """Returns the root's messages before and after a step, and how many are unchanged."""
    old, new = state_messages(before), state_messages(state)
    for each in changes:
        match each:
            case {"path": ["state", key], "start": start} if start == len(old):
                # Comparing the lists at each step would take time by the square of their length.
                inside = (other["path"][:2] == ["state", key] for other in changes)
                if before.get(key) is old and state[key] is new and sum(inside) == 1:
                    return old, new, len(old)
    return old, new, shared_length(old, new)


def _follow_root(step: ChatStep, old: list[Json], new: list[Json], start: int) -> None:
    """Updates the transcript for the root's messages, which are unchanged up to `start`."""
    kept: dict[bytes, list[list[Entry]]] = {}
    groups: list[list[Entry]] = [[]]
    if start < len(old):
        # Each message from there on goes with the sub-agents' messages that led to it.
        cut = step.entries.index(step.roots[start - 1]) + 1 if start else 0
        roots = set(step.roots[start:])
        for entry in step.entries[cut:]:
            groups[-1].append(entry)
            if entry in roots:
                kept.setdefault(to_bytes(entry.message), []).append(groups[-1])
                groups.append([])
        step.entries, step.roots = step.entries[:cut], step.roots[:start]
    is_in_place = len(old) == len(new)
    for index, message in enumerate(new[start:]):
        if kept and (found := kept.get(to_bytes(message))):
            step.entries += found.pop(0)
            step.roots.append(step.entries[-1])
        elif adopted := _said_by_sub_agent(step, message):
            step.roots.append(adopted)
        else:
            step.entries += groups[index][:-1] if is_in_place and index < len(groups) else ()
            step.entries.append(
                _new_entry(step, message, start + index, None, step.entries[-_NEARBY:])
            )
            step.roots.append(step.entries[-1])
    step.entries += groups[-1]


def _said_by_sub_agent(step: ChatStep, message: Json) -> Entry | None:
    """Returns the entry of a message that a subgraph has handed on to the root."""
    found = None
    for entry in reversed(step.entries[-_NEARBY:]):
        if entry.agent is None or (step.roots and entry is step.roots[-1]):
            break
        found = entry if same(entry.message, message) else found
    return found


def _new_entry(
    step: ChatStep, message: Json, index: int, agent: Agent | None, earlier: list[Entry]
) -> Entry:
    call = _call_for(message, agent, earlier) if message_type(message) == "tool" else None
    parts = message if isinstance(message, dict) else {"content": message}
    # A call's arguments stand with its result, so that is where a search finds them.
    shown = [call and call.get("name"), call and call.get("args"), parts.get("content")]
    shown += [parts.get(key) for key in ("reasoning", "artifact", "invalid_tool_calls")]
    text = "\n".join(content_text(x) or to_bytes(x).decode(errors="replace") for x in shown if x)
    entry = Entry(message, step.checkpoint.step, index, agent, call, text=text.lower())
    entry.is_edited = step.checkpoint.kind == "edit"
    if call and (named := (call.get("name"), call.get("args"))) in step.rejected:
        step.rejected.remove(named)
        entry.is_rejected = True
    step.said.append(entry)
    return entry


def _call_for(result: Json, agent: Agent | None, earlier: list[Entry]) -> Json:
    """Returns the call with the result's id. Without an id, it is the first that has no result."""
    wanted, answered = result.get("tool_call_id"), []
    for entry in reversed(earlier):
        if entry.agent in (agent, None) or wanted:
            answered.append(entry.call)
            for call in calls_in(entry.message):
                if call.get("id") == wanted if wanted else call not in answered:
                    return call
    return None
