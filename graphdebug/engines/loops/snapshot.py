"""What an agent loop needs to continue. The field names are stored."""

from dataclasses import dataclass, field, fields, replace
from typing import Self

from graphdebug.core.chat import REPLY_KEY
from graphdebug.core.checkpoints import CheckpointValues
from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json, to_bytes
from graphdebug.engines.loops.context import Fields
from graphdebug.engines.loops.journal import JournalEntry, ended_before


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnSnapshot:
    format: str
    """The engine's name and the format's number."""
    history: list[Json]
    """The conversation in the framework's form: up to the turn's input, or all once it is done."""
    input: Json
    first_agent: str
    first_context: Fields
    given_context: Json
    """The `--context` that the context was last made from."""
    journal: list[JournalEntry] = field(default_factory=list)
    hooks: dict[str, Json] = field(default_factory=dict)
    """The records of the turn's hooks."""
    waiting: dict[str, Json] = field(default_factory=dict)
    """`{"tool": name}` for each question of the current pause, by its interrupt's id."""
    answers: dict[str, Json] = field(default_factory=dict)
    """The answers that the framework has not been given yet, by the same ids."""
    next: list[str] = field(default_factory=list)
    next_tools: list[str] = field(default_factory=list)
    is_done: bool = False

    # What the state shows, so that an answer or an edit needs no catching up.
    agent: str
    context: Fields
    shown_context: Json
    messages: list[Json]
    inner_messages: dict[str, list[Json]] = field(default_factory=dict)
    output: Json = None

    @classmethod
    def read(cls, stored: Json, format: str) -> Self:
        if stored.get("format") != format:
            raise UsageError(
                "this run was stored by another engine or a newer graphdebug. Start a new run"
            )
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})

    def values(self, context_key: str) -> CheckpointValues:
        state: dict[str, Json] = {"messages": self.messages, "agent": self.agent}
        if self.shown_context is not None:
            state[context_key] = self.shown_context
        state["output"] = self.output
        if not isinstance(self.output, str | None):
            state[REPLY_KEY] = to_bytes(self.output).decode(errors="replace")
        scopes = {scope: {"messages": each} for scope, each in self.inner_messages.items()}
        stored = {each.name: getattr(self, each.name) for each in fields(self)}
        return CheckpointValues(state, stored, scopes)

    def without_last_hooks(self) -> Self:
        """Returns a snapshot from which the hooks since the last call run again.

        Those hooks prepared the next step, so they must see a change to the code or to the state.
        """
        return replace(self, hooks=ended_before(self.hooks, len(self.journal)))

    def with_context(self, context: Fields, shown: Json) -> Self:
        """Returns the snapshot with an edited context."""
        edited = replace(self.without_last_hooks(), context=context, shown_context=shown)
        if self.journal:
            return replace(edited, journal=[*self.journal, {"context": context}])
        return replace(edited, first_context=context)
