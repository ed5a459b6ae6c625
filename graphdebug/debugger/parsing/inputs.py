"""Turns what was typed into a turn's input."""

from collections.abc import Sequence

from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.text import brief, listing
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import UserInput


def input_for(graph: Graph, user_input: UserInput | None) -> Json:
    """Returns a turn's input. With nothing typed, it is the graph's default or an empty object."""
    if user_input is None and graph.continues:
        raise UsageError(
            f"the script's call continues {graph.continues}, and a run starts with none."
            " Give --input, or import the thread"
        )
    if user_input is None:
        return {} if graph.default_input is None else graph.default_input
    schema = graph.input_schema or {}
    if isinstance(user_input.value, dict):
        return user_input.value
    if "properties" not in schema:
        if schema.get("type") == "string" and user_input.text:
            return user_input.text
        return user_input.value
    text = user_input.value if isinstance(user_input.value, str) else user_input.text
    if text is not None and not isinstance(user_input.value, list):
        if graph.takes_messages:
            return {"messages": [{"role": "user", "content": text}]}
        if field := text_field(graph):
            return {field: text}
    fields = list(schema["properties"])
    raise UsageError(
        f"{graph.name} takes an object with {listing(fields)}, not {brief(user_input.value, 40)}."
        f""" Give one, as in --input '{{"{next(iter(fields), "key")}": …}}'"""
    )


def check_turns(graph: Graph, turns: Sequence[UserInput]) -> None:
    """Refuses a conversation before any of it runs, if a later turn can't be the graph's input."""
    for number, turn in enumerate(turns[1:], 2):
        try:
            input_for(graph, turn)
        except UsageError as error:
            raise UsageError(f"turn {number}: {error.message}") from None


def text_field(graph: Graph) -> str | None:
    """Returns the input field that bare text should fill, or None if that is ambiguous."""
    schema = graph.input_schema or {}
    texts = [name for name, field in schema.get("properties", {}).items() if _is_text(field)]
    default = graph.default_input if isinstance(graph.default_input, dict) else {}
    for wanted in (texts, schema.get("required", ()), default):
        if len(found := [name for name in texts if name in wanted]) == 1:
            return str(found[0])
    return None


def _is_text(schema: Json) -> bool:
    if "anyOf" in schema:
        return any(map(_is_text, schema["anyOf"]))
    return schema.get("type") == "string" and not {"enum", "const", "format"} & schema.keys()
