"""What `langgraph dev` gives a manifest's graph: a store, config keys and a factory's arguments."""

import contextlib
import functools
import importlib
import importlib.util
import inspect
import os
import re
import sys
import typing
import uuid
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from langgraph.store.memory import InMemoryStore

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.values import Json
from graphdebug.engines.first_call import copy_containers
from graphdebug.engines.langgraph import private
from graphdebug.engines.support.failures import message_of, traceback_of

_NAMESPACE = uuid.UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")
"""The server derives a graph's assistant id from this and the graph's id."""
_NO_USER: dict[str, Json] = {
    "langgraph_auth_user": None,
    "langgraph_auth_user_id": "",
    "langgraph_auth_permissions": [],
}
# We honour the first three. The rest are for building an image, so `langgraph dev` skips them too.
_NEEDS_NO_NOTICE = {
    *("graphs", "dependencies", "store", "$schema", "source", "api_version", "base_image"),
    *("python_version", "node_version", "image_distro", "dockerfile_lines", "keep_pkg_tools"),
    *("pip_config_file", "pip_installer"),
}
_INSTEAD = {
    "auth": "no handler runs, and the graph sees no user",
    "checkpointer": "graphdebug keeps the checkpoints",
    "http": "no routes or middleware are served, and no header reaches the config",
    "store.path": "the graph gets an in-memory store",
    "store.ttl": "items never expire",
}
_RUNTIME = re.compile(r"\b(ServerRuntime|_ExecutionRuntime|_ReadRuntime)\b")
_PERSISTENCE = re.compile("checkpoint|saver|store|memory")

_server: "DevServer | None" = None


def server_for(launch: Launch, location: GraphLocation) -> "DevServer":
    """Returns the worker's one server, as a factory and its graph must get the same store."""
    global _server
    _server = _server or DevServer(launch, location)
    return _server


class DevServer:
    def __init__(self, launch: Launch, location: GraphLocation) -> None:
        self.is_serving = bool(location.graph_id)
        """If False, the graph gets only what the command line gives it."""
        self._launch, self._location = launch, location
        self._manifest = location.manifest if self.is_serving else {}
        settings = self._manifest.get("store") or {}
        self._store_settings = settings if isinstance(settings, dict) else {}

    @functools.cached_property
    def store(self) -> InMemoryStore:
        if not (index := self._store_settings.get("index")):
            return InMemoryStore()
        try:
            embed = _embeddings(index["embed"], self._location.root)
            return InMemoryStore(index=index | {"embed": embed})
        except Exception as error:
            raise UsageError(
                f"the manifest's store.index did not load: {message_of(error)}. Its embed takes"
                " ./file.py:function or provider:model",
                traceback_of(error),
            ) from None

    def store_for(self, graph: Any) -> Any:
        if graph.store and not self._store_settings.get("index"):
            return graph.store
        return self.store if self._location.hosted else None

    def name_for(self, graph: Any) -> str:
        is_renamed = self.is_serving and graph.name == "LangGraph"
        return self._location.graph_id if is_renamed else str(graph.name)

    def notices(self) -> Iterator[str]:
        """Yields a sentence for each setting of the manifest that has no effect here."""
        names = [name for name, value in self._manifest.items() if value]
        names += [f"store.{name}" for name in self._store_settings if name != "index"]
        for name in names:
            if name not in _NEEDS_NO_NOTICE and not name.startswith("_"):
                instead = f": {_INSTEAD[name]}" if name in _INSTEAD else ""
                yield f"the manifest's {name} is not used here{instead}"

    def config(self, run_number: int) -> dict[str, Any]:
        """Returns a new config. On a server, each input and each answer starts a run of its own."""
        launch = self._launch
        config: dict[str, Any] = copy_containers(launch.config)
        configurable = {"thread_id": launch.session, **config.get("configurable", {})}
        if not self.is_serving:
            return config | {"configurable": configurable}
        ids = {
            "graph_id": self._location.graph_id,
            "assistant_id": str(uuid.uuid5(_NAMESPACE, self._location.graph_id)),
            # Not random, so that a replay's prompts are the same.
            "run_id": str(uuid.uuid5(_NAMESPACE, f"{launch.session}/{run_number}")),
        }
        context = launch.context if isinstance(launch.context, dict) else {}
        mirrored = copy_containers({"user_id": "", **_NO_USER, **context})
        return config | {
            "configurable": mirrored | ids | configurable,
            "metadata": {"created_by": "system", **ids, **config.get("metadata", {})},
        }

    def context(self, schema: Any) -> Json:
        """Returns the context's values. A server takes them from the config if none is given."""
        if self._launch.context is not None or not self.is_serving:
            return self._launch.context
        given = self._launch.config.get("configurable", {})
        if schema is not None:
            names = {key for kind in schema.__mro__ for key in inspect.get_annotations(kind)}
            given = {key: value for key, value in given.items() if key in names}
        return given or None

    @contextlib.contextmanager
    def calling(self, factory: Callable[..., Any]) -> Iterator[dict[str, Any]]:
        """Yields the arguments that a server would give `factory`, to call it within the block."""
        parameters = [
            each
            for each in inspect.signature(factory).parameters.values()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        arguments = {
            each.name: self._runtime(each.annotation, factory)
            for each in parameters
            if _RUNTIME.search(str(each.annotation))
        }
        if not self.is_serving:
            yield arguments
            return
        config = self.config(1)
        others = [each.name for each in parameters if each.name not in arguments]
        if len(others) == 1 and not _PERSISTENCE.search(others[0]):
            arguments[others[0]] = config
        with private.as_current(config, self.store):
            yield arguments

    def _runtime(self, annotation: Any, factory: Callable[..., Any]) -> Any:
        schema = _context_schema(annotation, factory)
        context = built_context(schema, copy_containers(self.context(schema)))
        return private.execution_runtime(self.store, context)


def built_context(schema: Any, given: Json) -> Any:
    """Builds the context. As on a server, a missing one gets its schema's defaults."""
    if schema is None or not isinstance(given, dict | None):
        return given
    try:
        return schema(**(given or {}))
    except Exception as error:
        if given is None:
            return None
        raise UsageError(f"--context does not fit {schema.__name__}: {message_of(error)}") from None


def _context_schema(annotation: Any, factory: Callable[..., Any]) -> Any:
    """Returns the class `X` of the annotation `ServerRuntime[X]`, or None."""
    if isinstance(annotation, str):
        # ServerRuntime itself is often imported only for the type checker.
        named = re.search(r"Runtime\[(\w+)\]", annotation)
        schema = named and getattr(inspect.unwrap(factory), "__globals__", {}).get(named[1])
    else:
        schema = next(iter(typing.get_args(annotation)), None)
    return schema if isinstance(schema, type) and schema is not Any else None


def _embeddings(name: str, root: str) -> Any:
    if ".py:" not in name:
        return importlib.import_module("langchain.embeddings").init_embeddings(name)
    file, _, attribute = name.rpartition(":")
    return getattr(_module_at(os.path.abspath(os.path.join(root, file))), attribute)


def _module_at(file: str) -> ModuleType:
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == file:
            return module
    spec = importlib.util.spec_from_file_location("_store_embeddings", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
