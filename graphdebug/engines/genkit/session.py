"""An agent's custom state and artifacts, as the context that LoopEngine stores and restores."""

from typing import Any

from pydantic import ValidationError

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import format_path
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.engines.genkit import private
from graphdebug.engines.genkit.messages import wire_form
from graphdebug.engines.loops.context import Context, Fields
from graphdebug.engines.loops.steps import codec
from graphdebug.engines.support.edits import describe_errors
from graphdebug.engines.support.plain import plain

_ITEM = "custom."


class SessionContext(Context):
    """A context whose value is a SessionState. During a run, that is Genkit's own object."""

    def __init__(self, key: str, schema: Any, custom: Json) -> None:
        """Raises UsageError if `custom` does not fit the agent's `state_schema`."""
        super().__init__(key, None, custom)
        self.value = private.SessionState(custom=self.value, artifacts=[])
        self._schema = schema
        self._check("the state in --context does not fit")

    def follow(self, session: Any) -> None:
        if (state := session.session_state) is not self.value:
            state.custom, state.artifacts = self.value.custom, self.value.artifacts
            self.value = state

    def shown(self) -> Json:
        custom, artifacts = self.value.custom, self.value.artifacts or ()
        if custom is None and not artifacts:
            return None
        return {"custom": plain(custom), "artifacts": [wire_form(each) for each in artifacts]}

    def restore(self, stored: Fields) -> None:
        now, live = self.encode(), self._fields()
        if now == stored:
            return
        new = {k: live[k] if now.get(k, ()) == v else codec.decode(v) for k, v in stored.items()}
        items = {key.removeprefix(_ITEM): new[key] for key in new if key.startswith(_ITEM)}
        self.value.custom, self.value.artifacts = items or new["custom"], new["artifacts"]

    def edit(self, change: Change) -> None:
        if change.path[1:2] != ("custom",):
            raise UsageError(f"{format_path(change.path)} is only shown. Edit {self._key}.custom")
        super().edit(change)
        self._check(f"{format_path(change.path)} can't be {brief(change.value, 60)}")

    def _check(self, problem: str) -> None:
        try:
            if self._schema and self.value.custom is not None:
                self._schema.model_validate(self.value.custom)
        except ValidationError as error:
            raise UsageError(
                f"{problem} ({describe_errors(error)}). Give what {self._schema.__name__} takes"
            ) from None

    def _fields(self) -> dict[str, Any]:
        """Splits a dict by its keys, so that tools which change different keys don't conflict."""
        custom, fields = self.value.custom, {"artifacts": self.value.artifacts or []}
        if type(custom) is dict and all(type(key) is str for key in custom):
            return fields | {"custom": {}} | {f"{_ITEM}{key}": item for key, item in custom.items()}
        return fields | {"custom": custom}
