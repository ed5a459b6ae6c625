"""Picks the graph in a module: a builder, a compiled graph, or what a factory makes."""

import inspect
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.text import listing
from graphdebug.engines.registry import calling_factory, engine_for, engines_in_use, rank_of
from graphdebug.engines.support.event_loop import run_on_loop
from graphdebug.engines.support.sources import source_of
from graphdebug.worker.loading import resources

_FACTORY_NAME = re.compile(r"graph|agent|workflow|app|build", re.IGNORECASE)
_MAKES_A_GRAPH = re.compile("|".join(spec.factory_pattern for spec in ENGINE_SPECS))
_CONFIG_TYPES = [spec.config_type.lower() for spec in ENGINE_SPECS if spec.config_type]
_WEB_FRAMEWORKS = {"starlette", "flask", "quart", "litestar", "sanic", "django", "aiohttp"}
_WEB_APP = re.compile(r"Starlette|Flask|Quart|Litestar|Sanic|[AW]SGIHandler|Application")
_WEB_APP_RECIPE = (
    "Name a factory of its graph, and give its live objects with --context-from:"
    ' see "A web app" in docs/loading.md'
)
_NUMBERS = {2: "two", 3: "three", 4: "four"}


class NoGraph(UsageError):
    """The target has no graph, or none of the given name."""


def find_graph(module: ModuleType, location: GraphLocation, label: str, launch: Launch) -> object:
    name = location.name or _only_graph(module, label)
    value: Any = module
    for part in name.split("."):
        if not hasattr(value, part):
            names = _candidates(module)
            way_out = f"It has {listing(names)}" if names else "It has no graph by any other name"
            raise NoGraph(f"{label} has nothing named {name}. {way_out}")
        value = getattr(value, part)
    if _is_web_app(value):
        raise UsageError(f"{label}:{name} is a web app, which is not loaded. {_WEB_APP_RECIPE}")
    if callable(value) and not engine_for(value):
        with calling_factory(value, launch, location) as served:
            value = _call_factory(value, _arguments_for(value, name, launch, served))
    if not engine_for(value):
        # Many projects wrap their graph in a class of their own.
        held = _graph_names(value) if hasattr(value, "__dict__") else []
        if len(held) == 1:
            return getattr(value, held[0])
        raise UsageError(
            f"{label}:{name} gives a {type(value).__name__}, not a graph."
            " Name a graph, its builder, or a function that returns one"
        )
    return value


def _only_graph(module: ModuleType, label: str) -> str:
    names = _candidates(module)
    if not names:
        if any(map(_is_web_app, vars(module).values())):
            raise NoGraph(f"{label} has no graph, and a web app is not loaded. {_WEB_APP_RECIPE}")
        # Without a framework, --main would find no call to stop at, and run everything unseen.
        main = ", or --main, which runs it up to its first call of a graph"
        raise NoGraph(
            f"{label} has no graph. Name one, or its factory, as in {label}:graph."
            " Or give --script, which runs the whole file as python would"
            + (main if any(engines_in_use()) else "")
        )
    if len(names) > 1:
        raise UsageError(
            f"{label} has {_NUMBERS.get(len(names), len(names))} graphs: {', '.join(names)}."
            f" Pick one, as in {label}:{names[0]}"
        )
    return names[0]


def _candidates(module: ModuleType) -> list[str]:
    """Names a module's graphs, or else its factories, or else its best-ranked other runnables."""
    if names := _graph_names(module) or _factory_names(module):
        return names
    ranks = [rank_of(value) for value in list(vars(module).values()) if engine_for(value)]
    return _graph_names(module, min(ranks)) if ranks else []


def _graph_names(holder: object, rank: int = 0) -> list[str]:
    """Returns the names of the graphs in `holder`, except those that are part of another."""
    graphs: dict[int, str] = {}
    values: dict[int, Any] = {}
    parts: dict[int, set[int]] = {}
    for name, value in list(vars(holder).items()):
        if (engine := engine_for(value)) and rank_of(value) == rank:
            graphs.setdefault(id(value), name)
            values[id(value)] = value
            parts[id(value)] = {id(part) for part in engine.parts_of(value)}
    # A node may name its own graph, which is then a part of its own builder.
    return [
        name
        for key, name in graphs.items()
        if not any(key in parts[other] and _is_outer(other, key, parts, values) for other in graphs)
    ]


def _is_outer(one: int, other: int, parts: dict[int, set[int]], values: dict[int, Any]) -> bool:
    """Returns True if `one`, which has `other` as a part, is the graph that is meant."""
    if one not in parts[other]:
        return one != other
    return hasattr(values[other], "compile") and not hasattr(values[one], "compile")


def _is_web_app(value: object) -> bool:
    return any(
        base.__module__.partition(".")[0] in _WEB_FRAMEWORKS and _WEB_APP.fullmatch(base.__name__)
        for base in type(value).__mro__
    )


def _factory_names(module: ModuleType) -> list[str]:
    """Names the functions that seem to build a graph, and that no other such function calls."""
    texts = {
        name: source.text
        for name, value in vars(module).items()
        if inspect.isfunction(value)
        and value.__module__ == module.__name__
        and _FACTORY_NAME.search(name)
        and (source := source_of(value))
        and _MAKES_A_GRAPH.search(source.text)
        and re.search(r"\b(return|yield) ", source.text)
    }
    return [
        name
        for name in texts
        if not any(
            re.search(rf"\b{name}\(", text) for other, text in texts.items() if other != name
        )
    ]


def _call_factory(factory: Callable[..., Any], arguments: dict[str, Any]) -> object:
    made = factory(**arguments)
    if inspect.isawaitable(made):
        made = run_on_loop(made)
    if engine_for(made):
        return made
    is_manager = hasattr(made, "__aenter__") or hasattr(made, "__enter__")
    return resources.enter(made) if is_manager else made


def _arguments_for(
    factory: Callable[..., Any], name: str, launch: Launch, served: dict[str, Any]
) -> dict[str, Any]:
    """Returns a factory's arguments: what a server would give, and the rest guessed by name."""
    arguments = dict(served)
    for parameter in inspect.signature(factory).parameters.values():
        hint = f"{parameter.name} {parameter.annotation}".lower()
        required = parameter.default is parameter.empty
        is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.name in served or is_starred:
            continue
        takes_config = parameter.name.strip("_") in ("config", "cfg") and (
            required or parameter.annotation is parameter.empty or "dict" in hint
        )
        if takes_config or any(each in hint for each in _CONFIG_TYPES):
            configurable = {"thread_id": launch.session, **launch.config.get("configurable", {})}
            arguments[parameter.name] = {**launch.config, "configurable": configurable}
        elif required and re.search("checkpoint|saver|store|memory", hint):
            arguments[parameter.name] = None
        elif required:
            raise UsageError(
                f"{name}() needs an argument, {parameter.name}, that graphdebug can't supply."
                " Give it a default, name a variable that holds the graph, or give --main"
            )
    return arguments
