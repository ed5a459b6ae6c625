"""Keeps what nodes add to a cache in the snapshot, so that no branch gets another's results."""

import contextlib
import functools
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import as_saved, decode, encode

_Key = tuple[tuple[str, ...], str]


class NodeCache:
    """One branch's entries, in front of the program's caches. Those are read but never added to."""

    def __init__(self, entries: dict[str, Json] | None = None) -> None:
        self.entries = entries or {}
        """Each task's encoded writes and expiry time. Snapshots share it, so never mutate it."""
        self._hits: set[_Key] = set()
        self._lock = threading.Lock()

    def take_over(self, cache: Any) -> None:
        """Replaces the methods of `cache`. A node may use it too, as by `clear_cache`."""
        kind = type(cache)

        async def aget(keys: Sequence[_Key]) -> dict[_Key, Any]:
            return self._over(await kind.aget(cache, keys), keys)

        async def aset(pairs: Mapping[_Key, Any]) -> None:
            if others := self._keep_task_writes(pairs):
                await kind.aset(cache, others)

        def set_others(pairs: Mapping[_Key, Any]) -> None:
            if others := self._keep_task_writes(pairs):
                kind.set(cache, others)

        cache.get = lambda keys: self._over(kind.get(cache, keys), keys)
        cache.aget, cache.set, cache.aset = aget, set_others, aset
        cache.clear = functools.partial(self._clear, kind.clear, cache)
        cache.aclear = functools.partial(self._clear, kind.aclear, cache)

    def has_served(self, task: private.LoopTask) -> bool:
        """Returns True if a finished task's writes came from the cache."""
        cache_key = private.cache_key_of(task)
        return bool(cache_key) and (tuple(cache_key.ns), cache_key.key) in self._hits

    def add(self, task: private.LoopTask, writes: private.Writes) -> None:
        """Keeps a finished task's writes. LangGraph's own `set` may come after the checkpoint."""
        if (cache_key := private.cache_key_of(task)) and not self.has_served(task):
            self._keep((tuple(cache_key.ns), cache_key.key), writes, cache_key.ttl)

    def _keep(self, key: _Key, writes: private.Writes, ttl: float | None) -> None:
        expiry = None if ttl is None else time.time() + ttl
        with self._lock, contextlib.suppress(Unstorable):
            if self._writes_at(key) is None:
                saved = as_saved(encode(list(writes)))  # A cache serializes them too.
                self.entries = {**self.entries, _name_of(key): [saved, expiry]}

    def _keep_task_writes(self, pairs: Mapping[_Key, Any]) -> dict[_Key, Any]:
        """Returns the other pairs, which the program's own code is setting."""
        others = {key: pairs[key] for key in pairs if key[0][:1] != (private.CACHED_WRITES,)}
        for key in pairs.keys() - others.keys():
            self._keep(key, *pairs[key])
        return others

    def _writes_at(self, key: _Key) -> Json:
        writes, expiry = self.entries.get(_name_of(key), (None, None))
        return writes if expiry is None or time.time() < expiry else None

    def _over(self, found: dict[_Key, Any], keys: Sequence[_Key]) -> dict[_Key, Any]:
        for key in keys:
            if (writes := self._writes_at(key)) is not None:
                found[key] = decode(writes)
        self._hits = self._hits.difference(keys).union(found)
        return found

    def _clear(self, clear: Any, cache: Any, namespaces: Sequence[Any] | None = None) -> Any:
        gone = ("",) if namespaces is None else tuple(_name_of((each, "")) for each in namespaces)
        self.entries = {k: entry for k, entry in self.entries.items() if not k.startswith(gone)}
        return clear(cache, namespaces)


def _name_of(key: _Key) -> str:
    return "|".join((*key[0], key[1]))
