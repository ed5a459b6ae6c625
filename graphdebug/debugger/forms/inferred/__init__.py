"""Infers a form from the source and the payload, for an interrupt that declares none.

`flow` follows the answer through the stored source, with `tracer` and `uses`, and gathers
`readings`. `listed` adds the payload's choices, and `schema` builds the result.
"""

import ast
import contextlib
from collections.abc import Sequence

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.graph import Graph, Node, Source
from graphdebug.core.paths import Path
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.debugger.forms.inferred.flow import attribute_readings, readings_of
from graphdebug.debugger.forms.inferred.listed import note_listed
from graphdebug.debugger.forms.inferred.readings import Readings, add_new
from graphdebug.debugger.forms.inferred.schema import approving_values, has_choices, schema_of
from graphdebug.debugger.forms.inferred.syntax import dotted, interrupt_calls, parse_function
from graphdebug.debugger.forms.model import Form, takes_only_objects
from graphdebug.debugger.forms.offers import PLACEHOLDER, SOMETHING_ELSE
from graphdebug.debugger.forms.shapes import IMPLIED

_MAX_EVIDENCE = 6
_MAX_EARLIER = 3


def inferred_form(interrupt: Interrupt, graph: Graph, earlier: Sequence[Json]) -> Form:
    try:
        readings = readings_of(interrupt, graph)
    except RecursionError:  # Generated source can nest deeper than we can follow.
        readings = Readings()
    origins = ["the source"] if readings.evidence else []
    if note_listed(interrupt.payload, readings):
        origins.append("the payload")
    frame = interrupt.stack[0] if interrupt.stack else None
    function = frame and parse_function(frame)
    calls = interrupt_calls(function) if function else []
    # Where a node asks several questions, its earlier answers may be to the others.
    recent = earlier[-_MAX_EARLIER:] if len(calls) <= 1 else ()
    noted = [_note_earlier(answer, (), readings) for answer in recent]
    if any(noted):
        origins.append("earlier answers")

    schema = schema_of(readings, interrupt.payload)
    if takes_only_objects(graph) and "anyOf" in schema:
        schema = next((each for each in schema["anyOf"] if "properties" in each), schema)
    later = (call for call in calls if frame and frame.line + call.lineno - 1 > frame.at)
    precedes_choice = not has_choices(schema) and any(
        has_choices(schema_of(readings_of(interrupt, graph, call), None)) for call in later
    )
    if not schema.keys() - {"default"}:
        return Form("none", precedes_choice=precedes_choice)
    return Form(
        "inferred",
        schema,
        f"from {listing(origins)}",
        tuple(readings.evidence[:_MAX_EVIDENCE]),
        precedes_choice,
        takes_object=takes_only_objects(graph) and "properties" in schema,
    )


def attribute_form(
    source: Source, attribute: str, interrupt: Interrupt, graph: Graph
) -> Form | None:
    """Infers the object that a function reads from an argument, as in `ctx.attribute["key"]`."""
    try:
        readings = attribute_readings(source, attribute, interrupt, graph)
    except RecursionError:
        return None
    schema = schema_of(readings, interrupt.payload)
    if "properties" not in schema:
        return None
    schema["additionalProperties"] = True
    if implied := approving_values(schema):
        schema[IMPLIED] = implied
    return Form("inferred", schema, evidence=tuple(readings.evidence[:_MAX_EVIDENCE]))


def _note_earlier(answer: Json, path: Path, readings: Readings) -> bool:
    """Fills gaps in `readings` from an earlier answer. It may be wrong, so it overrides nothing."""
    reading, keys = readings[path], readings.keys_in(path)
    if reading.choices or reading.is_tested or answer in (None, "", PLACEHOLDER, SOMETHING_ELSE):
        return False
    if isinstance(answer, dict) and len(path) < 2 and set(reading.types) <= {"object"}:
        items = [(key, value) for key, value in answer.items() if key in keys or not keys]
        noted = [_note_earlier(value, (*path, key), readings) for key, value in items]
        return any(noted)
    if keys:
        return False
    if isinstance(answer, bool) and not reading.types:
        reading.types.append("boolean")
    add_new(reading.earlier, answer)
    return True


def foreseen_forms(node: Node) -> list[Form]:
    """Returns a form for each `interrupt()` call of a node that has not run yet."""
    function = node.source and parse_function(node.source)
    if not (node.source and function):
        return []
    schemas = [_declared_schema(call, node.source) for call in interrupt_calls(function)]
    return [Form("declared", s) if isinstance(s, dict) else Form("none") for s in schemas]


def _declared_schema(call: ast.Call, source: Source) -> Json:
    for keyword in call.keywords:
        if keyword.arg == "response_schema":
            with contextlib.suppress(ValueError, TypeError):
                return ast.literal_eval(keyword.value)
            return source.constants.get(f"response_schema={dotted(keyword.value)}")
    return None
