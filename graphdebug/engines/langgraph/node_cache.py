"""Keeps what nodes add to a cache in the snapshot, so that no branch gets another's results."""

import contextlib
import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.support.conversion_cache import Unstorable

_Key = tuple[tuple[str, ...], str]


class NodeCache:
    """One branch's entries, in front of the program's caches. Those are read but never added to."""

    def __init__(self, entries: dict[str, Json] | None = None) -> None:
        self.entries = entries or {}
        """Each task's encoded writes and expiry time. Snapshots share it, so never mutate it."""
        self._hits: set[_Key] = set()

    def take_over(self, cache: Any) -> None:
        """Replaces the methods of `cache`. A node may use it too, as by `clear_cache`."""
        kind = type(cache)

        async def aget(keys: Sequence[_Key]) -> dict[_Key, Any]:
            return self._over(await kind.aget(cache, keys), keys)

        async def aset(pairs: Mapping[_Key, Any]) -> None:
            if others := _not_a_nodes(pairs):
                await kind.aset(cache, others)

        def set_others(pairs: Mapping[_Key, Any]) -> None:
            if others := _not_a_nodes(pairs):
                kind.set(cache, others)

        cache.get = lambda keys: self._over(kind.get(cache, keys), keys)
        cache.aget, cache.set, cache.aset = aget, set_others, aset
        cache.clear = functools.partial(self._clear, kind.clear, cache)
        cache.aclear = functools.partial(self._clear, kind.aclear, cache)

    def add(self, task: private.LoopTask, writes: private.Writes) -> None:
        """Keeps a finished task's writes. LangGraph's own `set` may come after the checkpoint."""
        if not (cache_key := private.cache_key_of(task)):
            return
        key = (tuple(cache_key.ns), cache_key.key)
        if key not in self._hits:
            expiry = None if cache_key.ttl is None else time.time() + cache_key.ttl
            with contextlib.suppress(Unstorable):
                self.entries = {**self.entries, _name_of(key): [encode(list(writes)), expiry]}

    def _over(self, found: dict[_Key, Any], keys: Sequence[_Key]) -> dict[_Key, Any]:
        for key in keys:
            writes, expiry = self.entries.get(_name_of(key), (None, None))
            if writes is not None and (expiry is None or time.time() < expiry):
                found[key] = decode(writes)
        self._hits = self._hits.difference(keys).union(found)
        return found

    def _clear(self, clear: Any, cache: Any, namespaces: Sequence[Any] | None = None) -> Any:
        gone = ("",) if namespaces is None else tuple(_name_of((each, "")) for each in namespaces)
        self.entries = {k: entry for k, entry in self.entries.items() if not k.startswith(gone)}
        return clear(cache, namespaces)


def _name_of(key: _Key) -> str:
    return "|".join((*key[0], key[1]))


def _not_a_nodes(pairs: Mapping[_Key, Any]) -> dict[_Key, Any]:
    """Leaves out the writes of the tasks that we watch."""
    return {key: pair for key, pair in pairs.items() if key[0][:1] != (private.CACHED_WRITES,)}
