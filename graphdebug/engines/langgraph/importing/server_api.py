"""Reads a LangGraph server's threads through its API. No request changes anything there."""

import contextlib
import datetime
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import httpx
from langgraph_sdk.client import SyncLangGraphClient

from graphdebug.core.checkpoints import Status
from graphdebug.core.errors import UsageError
from graphdebug.core.saved_threads import ThreadFilter, ThreadPage, ThreadSummary
from graphdebug.core.secrets import public_url
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json
from graphdebug.engines.langgraph.importing.database import CheckpointRow, no_such_thread
from graphdebug.engines.langgraph.importing.listing import (
    first_message,
    has_metadata,
    has_text,
    window,
)
from graphdebug.engines.langgraph.importing.server_history import ServerHistory
from graphdebug.engines.langgraph.importing.steps import SavedStep

_KEY_VARIABLES = ("LANGGRAPH_API_KEY", "LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")
_PAGE = 100
_TIMEOUT = httpx.Timeout(60, connect=10)
_STATUSES: dict[str, Status] = {"idle": "done", "error": "failed"}
_SERVERS_METADATA = {
    *("graph_id", "assistant_id", "user_id", "created_by", "run_attempt", "run_id"),
    *("checkpoint_id", "checkpoint_ns"),
}


@contextlib.contextmanager
def open_server(url: str, given: dict[str, str]) -> Iterator["ServerThreads"]:
    name = public_url(url)
    variable = next(filter(os.environ.get, _KEY_VARIABLES), "")
    headers = httpx.Headers({"x-api-key": os.environ[variable].strip()} if variable else {})
    headers.update(given)
    try:
        # A redirect would take the headers to another host.
        with httpx.Client(
            base_url=url,
            headers=headers,
            timeout=_TIMEOUT,
            follow_redirects=False,
            event_hooks={"response": [_refuse_redirect]},
        ) as client:
            yield ServerThreads(name, SyncLangGraphClient(client))
    except httpx.HTTPStatusError as error:
        sent = "--header" if given else variable and f"the key in {variable}"
        raise UsageError(_why_refused(name, error.response.status_code, sent)) from None
    except (httpx.TransportError, httpx.InvalidURL) as error:
        cause = one_line(str(error), 120) or type(error).__name__
        raise UsageError(f"can't reach {name}: {cause}. Check that the server is up") from None


class ServerThreads:
    """The ThreadSource for a LangGraph server."""

    def __init__(self, name: str, client: Any) -> None:
        self.name, self._client = name, client
        self.notices: list[str] = []

    def page(self, graph: Any, skip: int, size: int, wanted: ThreadFilter) -> ThreadPage:
        others = (each for each in self._found(wanted) if each["status"] != "interrupted")
        threads = itertools.chain(self._found(wanted, status="interrupted"), others)
        found = window(threads, skip, size + 1)
        summaries = tuple(self._summary(graph, each) for each in found[:size])
        return ThreadPage(summaries, len(found) > size)

    def index(self, thread: str) -> list[CheckpointRow]:
        try:
            runs = list(self._paged(self._client.runs.list, thread_id=thread))
        except httpx.HTTPStatusError as error:
            if error.response.status_code not in (404, 422):
                raise
            next(self._search(), None)  # Any other web server would have given a 404 too.
            raise no_such_thread(self.name, thread) from None
        states = list(self._states(thread))
        self._history = ServerHistory(thread, states, runs)
        self.notices.append("a server gives JSON, so objects are rebuilt from the state's types")
        if names := [key for run in runs for key in run.get("kwargs", {}).get("context") or ()]:
            names = list(dict.fromkeys(names))
            self.notices.append(
                f"its context had {listing(names)}. Give --context if nodes read it"
            )
        return [
            CheckpointRow(
                state["checkpoint"]["checkpoint_ns"],
                state["checkpoint"]["checkpoint_id"],
                (state["parent_checkpoint"] or {}).get("checkpoint_id"),
                {k: v for k, v in state["metadata"].items() if k not in _SERVERS_METADATA},
            )
            for state in states
        ]

    def step(self, graph: Any, thread: str, namespace: str, checkpoint_id: str) -> SavedStep:
        return self._history.step(graph, namespace, checkpoint_id)

    def _found(self, wanted: ThreadFilter, **only: str) -> Iterator[Json]:
        """Yields the wanted threads. The API has no such search, so they are filtered here."""
        fields = ["metadata"] if wanted.metadata else []
        if wanted.text:
            fields += ["values", "interrupts"]
        for thread in self._search(fields, **only):
            if wanted.since is not None and _time_of(thread) < wanted.since:
                return
            asked = itertools.chain(*(thread.get("interrupts") or {}).values())
            searched = [thread["thread_id"], thread.get("values"), [i.get("value") for i in asked]]
            if has_metadata(thread.get("metadata") or {}, wanted) and has_text(searched, wanted):
                yield thread

    def _search(self, more_fields: Sequence[str] = (), **only: str) -> Iterator[Json]:
        fields = ["thread_id", "status", "updated_at", *more_fields]
        options = {"sort_by": "updated_at", "sort_order": "desc", "select": fields, **only}
        return self._paged(self._client.threads.search, **options)

    def _paged(self, request: Callable[..., Any], **options: Any) -> Iterator[Json]:
        for offset in itertools.count(0, _PAGE):
            page = self._list_from(request, limit=_PAGE, offset=offset, **options)
            yield from page
            if len(page) < _PAGE:
                return

    def _list_from(self, request: Callable[..., Any], **options: Any) -> list[Json]:
        with contextlib.suppress(ValueError):
            page = request(**options)
            if isinstance(page, list) and all(isinstance(each, dict) for each in page):
                return page
        raise UsageError(_why_refused(self.name, 404, ""))

    def _states(self, thread: str, namespace: str = "") -> Iterator[Json]:
        """Yields a graph's checkpoints, newest first, and then those of its subgraphs."""
        options: dict[str, Any] = {"checkpoint": {"checkpoint_ns": namespace}} if namespace else {}
        inner: dict[str, None] = {}
        history = self._client.threads.get_history
        while page := self._list_from(history, thread_id=thread, limit=_PAGE, **options):
            yield from page
            places = (task["checkpoint"] for state in page for task in state["tasks"])
            inner |= dict.fromkeys(place["checkpoint_ns"] for place in places if place)
            if len(page) < _PAGE:
                break
            # The API's schema asks for a checkpoint here, and the server reads it as a config.
            oldest = {"checkpoint_id": page[-1]["checkpoint"]["checkpoint_id"]}
            if options.get("before") == (before := {**oldest, "configurable": oldest}):
                raise UsageError(f"{self.name} does not page a history. Import from its database")
            options["before"] = before
        for each in inner.keys() - {namespace}:
            yield from self._states(thread, each)

    def _summary(self, graph: Any, thread: Json) -> ThreadSummary:
        key, updated = thread["thread_id"], _time_of(thread)
        try:
            state = self._client.threads.get_state(key)
        except httpx.HTTPStatusError as error:
            problem = f"the server can't give its state (HTTP {error.response.status_code})"
            return ThreadSummary(key, None, updated, problem=problem)
        waiting = [task for task in state["tasks"] if not task.get("result")]
        asked = tuple(each["value"] for task in waiting for each in task["interrupts"])
        status = "paused" if asked else _STATUSES.get(thread["status"], "stopped")
        problem = ""
        try:
            if not (state.get("checkpoint") or {}).get("checkpoint_id"):
                raise UsageError("it has no checkpoint yet. Run it")
            place = state["checkpoint"]
            ServerHistory(key, [state], []).step(graph, "", place["checkpoint_id"])
        except UsageError as error:
            problem = error.message.rpartition(". ")[0]
        names = tuple(task["name"] for task in waiting)
        said = first_message(state["values"])
        return ThreadSummary(key, status, updated, names, asked, problem, said)


def _time_of(thread: Json) -> float:
    return datetime.datetime.fromisoformat(thread["updated_at"]).timestamp()


def _refuse_redirect(response: httpx.Response) -> None:
    if response.is_redirect:
        response.raise_for_status()


def _why_refused(name: str, status: int, sent: str) -> str:
    """Words an HTTP error. `sent` names the credential that the request had, if it had one."""
    if status in (401, 403):
        cause = f"refused {sent}" if sent else "wants a key"
        return (
            f"{name} {cause} (HTTP {status}). Give one that may read, as in"
            f" --header 'Authorization: Bearer TOKEN', or in {_KEY_VARIABLES[0]}"
        )
    if httpx.codes.is_redirect(status):
        return f"{name} redirects (HTTP {status}), which is not followed. Give the final address"
    if status >= 500 or status == 429:
        return f"{name} failed with HTTP {status}. Try again"
    return f"{name} does not answer as a LangGraph server. Give the address of its API"
