"""The builder: nodes and edges over a state model, and the checks that they make a graph."""

import difflib
import inspect
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, Self

from pydantic import BaseModel

from graphdebug.core.graph import END, START
from graphdebug.core.text import listing
from graphdebug.runtime.agent import AgentNode, LineRange
from graphdebug.runtime.context import Callback
from graphdebug.runtime.errors import GraphError
from graphdebug.runtime.messages import Message
from graphdebug.runtime.models import Model
from graphdebug.runtime.nodes import FunctionNode, RuntimeNode
from graphdebug.runtime.routes import Exits, Join, Router, router_targets
from graphdebug.runtime.state import Schema, State
from graphdebug.runtime.tools import Tool

_Function = Callable[..., Any]


class StateGraph(Generic[State]):
    """A graph whose state is a pydantic model.

    A key annotated with a function, as in `Annotated[list[str], operator.add]`, is combined with
    each update by that function. Any other key is replaced. The debugger starts a run with
    `default_input` when it is given none.
    """

    def __init__(self, state: type[State], *, default_input: Any = None) -> None:
        if not (isinstance(state, type) and issubclass(state, BaseModel)):
            raise GraphError(
                f"StateGraph takes a pydantic model class, not {state!r}."
                " Declare the state as a subclass of BaseModel"
            )
        self.default_input = default_input
        self.schema = Schema(state)
        self.nodes: dict[str, RuntimeNode] = {}
        self.exits: defaultdict[str, Exits] = defaultdict(Exits)

    def add_node(self, name: str, function: _Function) -> Self:
        """Adds a node that calls `function(state)`, which may be async.

        The function returns a dict of the keys that change, or None.
        """
        return self._add(name, FunctionNode(_callback(function, f"node {name}", "state")))

    def add_llm_node(
        self,
        name: str,
        *,
        model: Model | None = None,
        instructions: str = "",
        input: _Function | None = None,
        output: _Function | str | None = None,
    ) -> Self:
        """Adds a node that makes one model call. The arguments are those of `add_agent_node`."""
        return self._add(name, _agent("llm", name, model, instructions, input, output))

    def add_agent_node(
        self,
        name: str,
        *,
        model: Model | None = None,
        instructions: str = "",
        tools: Sequence[_Function] = (),
        needs_approval: Iterable[_Function | str] = (),
        external_tools: Sequence[_Function] = (),
        input: _Function | None = None,
        output: _Function | str | None = None,
    ) -> Self:
        """Adds a node in which a model calls tools until it has a reply.

        It continues the state's `messages`, unless `input(state)` gives it a conversation of its
        own, as text or messages. `output` is the key that gets the reply's text, or a function
        `output(state, new_messages)` that returns an update.

        A call to a tool in `needs_approval` first interrupts for `{approved, note}`. One to an
        external tool ends the node's visit, so that another node can add the result.
        """
        node = _agent("agent", name, model, instructions, input, output)
        for tool in map(Tool, [*tools, *external_tools]):
            if node.tools.setdefault(tool.name, tool) is not tool:
                raise GraphError(f"{name} has two tools named {tool.name}. Rename one")
        node.external = frozenset(tool.__name__ for tool in external_tools)
        node.needs_approval = frozenset(getattr(t, "__name__", str(t)) for t in needs_approval)
        own = [tool for tool in node.tools if tool not in node.external]
        if unknown := sorted(node.needs_approval.difference(own)):
            raise GraphError(
                f"needs_approval names {listing(unknown)}, but the tools of {name} are"
                f" {listing(own)}. Add it to tools, or fix the name"
            )
        return self._add(name, node)

    def add_edge(self, source: str | Sequence[str], target: str) -> Self:
        """Adds an edge. With a list of sources, `target` runs once all of them have finished."""
        if not isinstance(target, str):
            raise GraphError(
                f"an edge leads to one node's name, not to {target!r}."
                " To fan out, call add_edge once for each target"
            )
        if isinstance(source, list | tuple):
            join = Join(tuple(dict.fromkeys(source)), target)
            for name in join.sources:
                self.exits[name].joins.append(join)
        else:
            self.exits[str(source)].plain.append(target)
        return self

    def add_conditional_edges(
        self,
        source: str,
        router: _Function,
        targets: Mapping[Any, str] | Sequence[str] | None = None,
    ) -> Self:
        """Adds edges that `router(state)` chooses between.

        The router returns a node's name or a key of `targets`, or a list of those.
        """
        callback = _plain_callback(router, f"the router of {source}", "state")
        self.exits[source].routers.append(Router(callback, router_targets(router, targets)))
        return self

    def compile(self) -> Self:
        """Checks the graph now, not only when it first runs. Raises GraphError if it is invalid."""
        _check_edges(self.nodes, self.exits)
        _check_agents(self.nodes, self.schema)
        return self

    def _add(self, name: str, node: RuntimeNode) -> Self:
        if not isinstance(name, str) or name in ("", START, END) or "/" in name:
            raise GraphError(
                f"{name!r} can't name a node. Use text without a slash, other than START and END"
            )
        if self.nodes.setdefault(name, node) is not node:
            raise GraphError(f"there are two nodes named {name}. Rename one")
        return self


def _agent(
    kind: str,
    name: str,
    model: Model | None,
    instructions: str,
    input: _Function | None,
    output: _Function | str | None,
) -> AgentNode:
    if not isinstance(model, Model | None):
        raise GraphError(f'the model of {name} is {model!r}. Give one as in Model("name")')
    return AgentNode(
        kind=kind,
        model=model or Model(),
        instructions=instructions,
        input=_plain_callback(input, f"the input of {name}", "state") if input else None,
        output=(
            _plain_callback(output, f"the output of {name}", "state", "messages")
            if callable(output)
            else output
        ),
        tools={},
        needs_approval=frozenset(),
        external=frozenset(),
        declared_at=_span_of_call(depth=3),
    )


def _callback(function: _Function, role: str, *parameters: str) -> Callback:
    if not callable(function) or not (callback := Callback(function)).accepts(len(parameters)):
        takes = ", ".join(parameters)
        raise GraphError(f"{role} must be a function that takes ({takes}) or ({takes}, context)")
    return callback


def _plain_callback(function: _Function, role: str, *parameters: str) -> Callback:
    if inspect.iscoroutinefunction(function):
        raise GraphError(f"{role} is async. Make it a plain function, and await in a node")
    return _callback(function, role, *parameters)


def _span_of_call(depth: int) -> LineRange:
    frame = sys._getframe(depth)
    first, last, _, _ = next(
        itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    )
    return LineRange(frame.f_code.co_filename, first or frame.f_lineno, last or frame.f_lineno)


def _check_edges(nodes: Mapping[str, RuntimeNode], exits: Mapping[str, Exits]) -> None:
    if not nodes:
        raise GraphError("the graph has no nodes. Add one with add_node(name, function)")
    for source, edges in exits.items():
        if source == END:
            raise GraphError("an edge leaves END, where the graph stops. Remove that edge")
        if source not in nodes and source != START:
            raise _unknown_node(f"an edge leaves {source!r}", source, nodes)
        for target in edges.known_targets():
            if target == START:
                raise GraphError(f"an edge leads from {source} to START. Lead it to a node")
            if target not in nodes and target != END:
                raise _unknown_node(f"an edge leads from {source} to {target!r}", target, nodes)
    if START not in exits:
        first = next(iter(nodes))
        raise GraphError(f'the graph has no entry. Add one, as in add_edge(START, "{first}")')
    reached = _reachable(nodes, exits)
    if stranded := [name for name in nodes if name not in reached]:
        raise GraphError(
            f"no path from START leads to {listing(stranded)}."
            f' Add an edge, as in add_edge(..., "{stranded[0]}"), or remove the node'
        )


def _check_agents(nodes: Mapping[str, RuntimeNode], schema: Schema[Any]) -> None:
    messages = schema.keys.get("messages")
    has_conversation = messages and messages.reducer and messages.field.annotation == list[Message]
    for name, node in nodes.items():
        if not isinstance(node, AgentNode):
            continue
        if isinstance(node.output, str) and node.output not in schema.keys:
            raise GraphError(
                f"the output of {name} is {node.output!r}, which the state does not have."
                f" Its keys are {listing(schema.keys)}"
            )
        if not has_conversation and not (node.input and node.output):
            raise GraphError(
                f"{name} has no conversation to work on. Give it input= and output=, or give"
                " the state `messages: Annotated[list[Message], operator.add] = []`"
            )


def _unknown_node(edge: str, name: str, nodes: Mapping[str, RuntimeNode]) -> GraphError:
    close = difflib.get_close_matches(str(name), list(nodes), n=1)
    fix = f"Did you mean {close[0]!r}?" if close else f"Add it, or use {listing(nodes, 'or')}"
    return GraphError(f"{edge}, which is not a node. {fix}")


def _reachable(nodes: Mapping[str, RuntimeNode], exits: Mapping[str, Exits]) -> set[str]:
    reached, frontier = {START}, [START]
    while frontier:
        edges = exits.get(frontier.pop(), Exits())
        if edges.open_ended:
            return set(nodes)
        blocked = [join.target for join in edges.joins if not reached.issuperset(join.sources)]
        targets = edges.known_targets()
        for target in blocked:
            targets.remove(target)
        frontier += set(targets) - reached
        reached.update(targets)
    return reached
