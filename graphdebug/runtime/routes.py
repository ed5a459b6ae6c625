"""A graph's edges, and where they lead from a node that has finished."""

import typing
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from graphdebug.core.graph import END
from graphdebug.core.text import listing, one_line
from graphdebug.runtime.context import Callback, Context
from graphdebug.runtime.errors import GraphError


class Join(NamedTuple):
    sources: tuple[str, ...]
    target: str

    @property
    def name(self) -> str:
        return f"{'+'.join(self.sources)}>{self.target}"


class Router(NamedTuple):
    callback: Callback
    targets: dict[Hashable, str] | None
    """The target for each value that it may return, or None if it may name any node."""

    def choose(self, state: Any, context: Context, nodes: Iterable[str]) -> list[str]:
        targets = self.targets or {name: name for name in (*nodes, END)}
        returned = self.callback(context, state)
        choices = returned if isinstance(returned, list) else [returned]
        for choice in choices:
            if not isinstance(choice, Hashable) or choice not in targets:
                raise GraphError(
                    f"its router returned {one_line(repr(choice), 60)}, which leads nowhere."
                    f" Return {listing(map(repr, targets), 'or')}"
                )
        return [targets[choice] for choice in choices]


@dataclass(slots=True)
class Exits:
    """The edges that leave one node."""

    plain: list[str] = field(default_factory=list)
    routers: list[Router] = field(default_factory=list)
    joins: list[Join] = field(default_factory=list)

    @property
    def open_ended(self) -> bool:
        return any(router.targets is None for router in self.routers)

    def known_targets(self) -> list[str]:
        routed = (name for router in self.routers for name in (router.targets or {}).values())
        return [*self.plain, *routed, *(join.target for join in self.joins)]

    def follow(self, view: Callable[[], Any], context: Context, nodes: Iterable[str]) -> list[str]:
        """Returns the targets of every edge but the joins. A node with no edge ends its path."""
        targets = self.plain.copy()
        for router in self.routers:
            targets += router.choose(view(), context, nodes)
        return targets if targets or self.joins else [END]


def router_targets(
    router: Callable[..., Any], given: Mapping[Any, str] | Iterable[str] | None
) -> dict[Hashable, str] | None:
    if isinstance(given, Mapping):
        return dict(given) or None
    return {name: name for name in given or _literals_returned(router)} or None


def _literals_returned(router: Callable[..., Any]) -> tuple[str, ...]:
    try:
        hint = typing.get_type_hints(router).get("return")
    except (NameError, TypeError):
        return ()
    if typing.get_origin(hint) is list:
        hint = typing.get_args(hint)[0]
    return typing.get_args(hint) if typing.get_origin(hint) is Literal else ()
