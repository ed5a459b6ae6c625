"""A paused tool call, and the forms of the answers that frameworks allow."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphdebug.core.checkpoints import ALIASES, CURRENT
from graphdebug.core.values import Json, to_bytes


@dataclass(frozen=True, slots=True)
class ToolQuestion:
    call_id: str
    tool: str
    args: Json
    options: Sequence[Json]
    """The schema of each kind of answer. Of several kinds, an answer's `type` names one."""
    metadata: Json = None
    """What the tool has said about its question."""

    @property
    def schema(self) -> Json:
        return {"oneOf": list(self.options)} if len(self.options) > 1 else self.options[0]

    @property
    def payload(self) -> Json:
        extra = {"metadata": self.metadata} if self.metadata else {}
        return {"tool": self.tool, "args": self.args, **extra}


def option(
    kind: str,
    required: dict[str, Json] | None = None,
    optional: dict[str, Json] | None = None,
    aliases: Sequence[str] = (),
) -> Json:
    """Returns the schema of one kind of answer, from the schemas of its fields."""
    fields = {"type": {"const": kind}, **(required or {})}
    return {
        "type": "object",
        "properties": fields | (optional or {}),
        "required": list(fields),
        "additionalProperties": False,
        ALIASES: list(aliases),
    }


APPROVE = option("approve", aliases=("yes", "y", "true"))
REJECT = option("reject", optional={"message": {"type": "string"}}, aliases=("no", "n", "false"))
RESPOND = option("respond", {"result": {}})


def edit_option(args: Json, parameters: Json = None) -> Json:
    """Returns the option to run a tool with other arguments. `parameters` is their schema."""
    if not (isinstance(args, dict) and args):
        return option("edit", {"args": {"type": "object", CURRENT: args or {}}})
    # A reference would point into the form's schema, which does not have the tool's definitions.
    schema = parameters if parameters and b'"$ref"' not in to_bytes(parameters) else {}
    fields = {key: {} for key in args} | schema.get("properties", {})
    fields |= {key: {**fields[key], CURRENT: value} for key, value in args.items()}
    return option("edit", {"args": {**schema, "type": "object", "properties": fields}})
