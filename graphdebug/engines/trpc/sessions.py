"""The agent's session, as a part of the snapshot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from trpc_agent_sdk.events import Event
from trpc_agent_sdk.sessions import InMemorySessionService

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.langgraph.codec import decode, encode

EncodedValues = dict[str, Json]
"""Values encoded one by one, so that an unstorable value does not lose the others."""


@dataclass(frozen=True, slots=True)
class RunnerCall:
    """A call of the Runner that is running, or has ended at a pause."""

    id: str
    message: Json
    state: EncodedValues
    """The session's state as this call sees it."""
    delta: EncodedValues
    """What it has set through `ctx.state`."""
    updates: EncodedValues
    """Its nodes' updates, which go into the session when the graph ends."""
    steps: int
    waiting: list[str]
    """The ids of its interrupts, in the order in which it sent them."""
    first_state: EncodedValues | None = None
    """The session's state before this call, if that was stored."""
    metadata: EncodedValues = field(default_factory=dict)
    """The metadata of its `agent_context`."""
    unstored: list[str] = field(default_factory=list)
    """The keys of that metadata whose values could not be stored."""
    timeout: int | None = None
    """The timeout of its `agent_context`."""


@dataclass(frozen=True, slots=True)
class SavedSession:
    events: list[Json] = field(default_factory=list)
    state: EncodedValues = field(default_factory=dict)
    """The state as the session service has it."""
    calls: int = 0
    call: RunnerCall | None = None
    nested_graph: str = ""
    """The last node that ran a GraphAgent of its own."""

    def with_edits(self, values: EncodedValues) -> Self:
        """Applies an edit to the session's copies of the values, which the next turn gets."""

        def edited(known: EncodedValues) -> EncodedValues:
            return {key: values.get(key, value) for key, value in known.items()}

        call = self.call and replace(
            self.call, state=edited(self.call.state), updates=edited(self.call.updates)
        )
        return replace(self, state=edited(self.state), call=call)


class SessionService(InMemorySessionService):  # type: ignore[misc, unused-ignore]
    """Keeps an encoded copy of the one session that is being debugged, as it grows."""

    def __init__(self, on_unstorable: Callable[[str], None]) -> None:
        super().__init__()
        self.events: list[Json] = []
        self.state: EncodedValues = {}
        self._on_unstorable, self._id = on_unstorable, ""

    async def restore(self, app: str, user: str, session_id: str, saved: SavedSession) -> Any:
        """Makes the session that `saved` describes, in place of any earlier one, and returns it."""
        self.events, self.state = list(saved.events), dict(saved.state)
        session = await self.create_session(
            app_name=app, user_id=user, session_id=session_id, state=decoded(self.state)
        )
        session.events = list(map(_decoded_event, self.events))
        session.conversation_count, self._id = saved.calls, session.id
        await self.update_session(session)
        return session

    async def append_event(self, session: Any, event: Any) -> Any:
        event = await super().append_event(session, event)
        if session.id == self._id and not event.partial:
            fields = event.model_dump(
                mode="json",
                exclude_defaults=True,
                exclude={"actions": {"state_delta"}},
                fallback=str,
            )
            delta = self.encoded(event.actions.state_delta)
            self.events.append({"fields": fields, "delta": delta})
            self.state.update(delta)
        return event

    async def update_session_state(self, session: Any, state_delta: dict[str, Any]) -> None:
        await super().update_session_state(session, state_delta)
        if session.id == self._id:
            self.state.update(self.encoded(state_delta))

    def encoded(self, values: Mapping[str, Any]) -> EncodedValues:
        """Returns the values that can be stored, and reports each of the others."""
        return encoded(
            values,
            lambda key, error: self._on_unstorable(
                f"the session's {key} holds a {error}, which can't be stored,"
                " so a resumed or replayed run does not have it"
            ),
        )


def encoded(
    values: Mapping[str, Any], on_unstorable: Callable[[str, Unstorable], None] | None = None
) -> EncodedValues:
    stored = {}
    for key, value in values.items():
        try:
            stored[key] = encode(value)
        except Unstorable as error:
            if on_unstorable:
                on_unstorable(key, error)
    return stored


def decoded(values: EncodedValues) -> dict[str, Any]:
    return {key: decode(value) for key, value in values.items()}


def function_ids(event: Json) -> set[str]:
    """Returns the ids of the function calls and responses in a saved event."""
    parts = event["fields"].get("content", {}).get("parts", ())
    kinds = ("function_call", "function_response")
    return {part[kind].get("id", "") for part in parts for kind in kinds if kind in part}


def _decoded_event(saved: Json) -> Any:
    event = Event.model_validate(saved["fields"])
    event.actions.state_delta = decoded(saved["delta"])
    return event
