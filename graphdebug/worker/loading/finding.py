"""Picks the graph in a module: a builder, a compiled graph, or what a factory makes."""

import contextlib
import inspect
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.text import listing
from graphdebug.engines.registry import calling_factory, engine_for
from graphdebug.engines.support.loop import run_on_loop
from graphdebug.engines.support.sources import source_of

_FACTORY_NAME = re.compile(r"graph|agent|workflow|app|build", re.IGNORECASE)
_MAKES_A_GRAPH = re.compile("|".join(spec.factory_pattern for spec in ENGINE_SPECS))
_CONFIG_TYPES = [spec.config_type.lower() for spec in ENGINE_SPECS if spec.config_type]
_NUMBERS = {2: "two", 3: "three", 4: "four"}

# What a factory opened for its graph stays open for as long as the worker lives.
_resources = contextlib.AsyncExitStack()


class NoGraph(UsageError):
    pass


def find_graph(module: ModuleType, location: GraphLocation, label: str, launch: Launch) -> object:
    name = location.name or _only_graph(module, label)
    value: Any = module
    for part in name.split("."):
        if not hasattr(value, part):
            names = _graph_names(module) or _factory_names(module)
            way_out = f"It has {listing(names)}" if names else "It has no graph by any other name"
            raise NoGraph(f"{label} has nothing named {name}. {way_out}")
        value = getattr(value, part)
    if callable(value) and not engine_for(value):
        with calling_factory(value, launch, location) as served:
            value = _call_factory(value, _arguments_for(value, name, launch, served))
    if not engine_for(value):
        # Many projects wrap their graph in a class of their own.
        if len(held := _graph_names(value) if hasattr(value, "__dict__") else []) == 1:
            return getattr(value, held[0])
        raise UsageError(
            f"{label}:{name} gives a {type(value).__name__}, not a graph."
            " Name a graph, its builder, or a function that returns one"
        )
    return value


def _only_graph(module: ModuleType, label: str) -> str:
    names = _graph_names(module) or _factory_names(module)
    if not names:
        raise NoGraph(f"{label} has no graph. Name one, or its factory, as in {label}:graph")
    if len(names) > 1:
        raise UsageError(
            f"{label} has {_NUMBERS.get(len(names), len(names))} graphs: {', '.join(names)}."
            f" Pick one, as in {label}:{names[0]}"
        )
    return names[0]


def _graph_names(holder: object) -> list[str]:
    """Returns the names of the graphs in `holder`, except those that are part of another."""
    graphs: dict[int, str] = {}
    parts: set[int] = set()
    for name, value in list(vars(holder).items()):
        if engine := engine_for(value):
            graphs.setdefault(id(value), name)
            parts.update(id(part) for part in engine.parts_of(value) if part is not value)
    return [name for identity, name in graphs.items() if identity not in parts]


def _factory_names(module: ModuleType) -> list[str]:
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
    if hasattr(made, "__aenter__"):
        return run_on_loop(_resources.enter_async_context(made))
    return _resources.enter_context(made) if hasattr(made, "__enter__") else made


def _arguments_for(
    factory: Callable[..., Any], name: str, launch: Launch, served: dict[str, Any]
) -> dict[str, Any]:
    """Returns `served`, and fills the factory's other parameters by their names."""
    arguments = dict(served)
    for parameter in inspect.signature(factory).parameters.values():
        hint = f"{parameter.name} {parameter.annotation}".lower()
        required = parameter.default is parameter.empty
        if parameter.name in served or parameter.kind in (
            parameter.VAR_POSITIONAL,
            parameter.VAR_KEYWORD,
        ):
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
                " Give it a default, or name a variable that holds the graph"
            )
    return arguments
