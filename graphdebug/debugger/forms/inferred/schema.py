"""Builds a JSON Schema from the readings of an answer."""

import re

from graphdebug.core.checkpoints import CURRENT
from graphdebug.core.paths import MISSING, Path, value_at
from graphdebug.core.values import Json
from graphdebug.debugger.forms.inferred.readings import Reading, Readings, add_new, json_type_of
from graphdebug.debugger.forms.offers import PLACEHOLDER, SOMETHING_ELSE, placeholder
from graphdebug.debugger.forms.shapes import ALSO, OPEN, TRIES, WHEN, Schema, shape_of

# Each word that turns a request down, with a word that lets it go on.
_OPPOSITES = {
    "reject": "approve",
    "rejected": "approved",
    "deny": "approve",
    "denied": "approved",
    "refuse": "accept",
    "refused": "accepted",
    "decline": "accept",
    "declined": "accepted",
    "cancel": "continue",
    "canceled": "confirmed",
    "cancelled": "confirmed",
    "abort": "continue",
    "stop": "continue",
    "no": "yes",
    "n": "y",
}
_APPROVALS = {*_OPPOSITES.values(), "allow", "confirm", "ok", "proceed"}
_REVISIONS = {"edit", "modify", "retry", "revise"}
_NAMED_AS_APPROVAL = re.compile(r"(?<!dis)(approv|allow)|confirm|accept|proceed|^ok$", re.I)
_NAMED_AS_REFUSAL = re.compile(
    r"reject|den(y|ied)|refus|declin|cancel|abort|disapprov|disallow", re.I
)
# `if feedback:` asks whether there is any; `if approved:` asks yes or no. Only the name tells.
_NAMED_AS_CONTENT = re.compile(
    r"feedback|note|comment|reason|text|message|input|edit|content|query|instruction|name|reply"
    r"|correct(ion|ed)|revis|args|data|value|_id$|^id$",
    re.I,
)
_NAMED_AS_FLAG = re.compile(rf"{_NAMED_AS_APPROVAL.pattern}|^(is|should)_", re.I)
_CONTAINERS = {"object", "array"}


def schema_of(readings: Readings, payload: Json, path: Path = ()) -> Schema:
    """Returns the schema of the value at `path`. It is empty if nothing is known."""
    reading = readings[path]
    if reading.whole_options:
        return {"enum": reading.whole_options}
    _settle_membership(readings, path)
    keys = readings.keys_in(path)
    if names := [key for key in keys if isinstance(key, str)]:
        return _with_scalar(_object(readings, payload, path, names), reading)
    # A loop over it says no more than "a list", unless it reads the items' keys.
    if keys and (readings.keys_in((*path, 0)) or readings[(*path, 0)].is_needed):
        count = max(key for key in keys if isinstance(key, int)) + 1
        items = [schema_of(readings, payload, (*path, index)) for index in range(count)]
        if "object" in reading.types and count == 1:  # It takes one item, or a list of them.
            return items[0] | {ALSO: {"type": "array"}}
        return {"type": "array", "prefixItems": items}
    return _scalar(reading, reading.types)


def has_choices(schema: Schema) -> bool:
    inner = [*schema.get("properties", {}).values(), *schema.get("prefixItems", ())]
    is_choice = "enum" in schema or "anyOf" in schema or schema.get("type") == "boolean"
    return is_choice or any(map(has_choices, inner))


def _settle_membership(readings: Readings, path: Path) -> None:
    """Resolves `"x" in answer`: `x` is a key if the answer is an object, or else a word."""
    reading = readings[path]
    for word in reading.looked_for:
        if "object" in reading.types and not ("string" in reading.types and reading.is_folded):
            readings[(*path, word)].is_needed = False
        else:
            add_new(reading.literals, word)


def _object(readings: Readings, payload: Json, path: Path, keys: list[str]) -> Schema:
    properties = {key: schema_of(readings, payload, (*path, key)) for key in keys}
    # The decision must be made even where it has a default: many gates approve by default.
    decision = next((key for key in keys if has_choices(properties[key])), None)
    required = []
    for key, schema in properties.items():
        reading = readings[(*path, key)]
        if key == decision or (reading.is_needed and None in reading.preconditions):
            required.append(key)
        elif when := _condition(reading, (*path, decision or "")):
            schema[WHEN] = {decision: when}
        if decision and not has_choices(schema):
            schema.pop(TRIES, None)  # With or without a note, it is the same side of the gate.
        echoed = value_at(payload, [key])
        if key.lower().endswith("id") and reading.is_needed and isinstance(echoed, str):
            schema[CURRENT] = echoed
        elif reading.is_needed and key not in required and not has_choices(schema):
            schema.setdefault(TRIES, [placeholder(shape_of(schema))])
    return {"type": "object", "properties": properties, "required": required}


def _condition(reading: Reading, decision: Path) -> list[Json]:
    """Returns the decisions after which a key is read, or none if it is always read."""
    values: list[Json] = []
    for precondition in reading.preconditions:
        if not precondition or precondition.path != decision or not precondition.values:
            return []
        add_new(values, *precondition.values)
    return values


def _with_scalar(record: Schema, reading: Reading) -> Schema:
    """Adds the bare value that the source may also accept, behind `isinstance`."""
    types = [kind for kind in reading.types if kind not in _CONTAINERS]
    if not (types or reading.choices):
        return record
    scalar = _scalar(reading, types)
    inside = [value for schema in record["properties"].values() for value in _values(schema)]
    if all(value in inside for value in _values(scalar)):
        return record | {ALSO: scalar}
    guesses = {key: scalar.pop(key) for key in (OPEN, TRIES) if key in scalar}
    if len(scalar.get("enum", ())) == 1:
        scalar = {"const": scalar["enum"][0]}
    return {"anyOf": [scalar, record], **guesses}


def _values(schema: Schema) -> list[Json]:
    return [True, False] if schema.get("type") == "boolean" else list(schema.get("enum", ()))


def _scalar(reading: Reading, types: list[str]) -> Schema:
    values = reading.choices
    types = types or [json_type_of(reading.default)]
    schema: Schema = {} if reading.default is MISSING else {"default": reading.default}
    if any(not isinstance(value, bool) for value in values):
        return schema | _choice(reading, types)
    if (values or "boolean" in types) and "string" in types:
        # Yes or no, or else some text: feedback, say.
        flag = {"const": True} if reading.is_closed and values == [True] else {"type": "boolean"}
        return schema | {"anyOf": [flag, {"type": "string"}]}
    if values or "boolean" in types or (types == [""] and _is_flag(reading)):
        if any(map(_names_refusal, reading.names)):
            schema["enum"] = [False, True]  # Explore takes the first choice as its base.
        return schema | {"type": "boolean"}
    if reading.bounds or {"integer", "number"} & set(types):
        schema["type"] = "integer" if "integer" in types and "number" not in types else "number"
        if reading.bounds:
            schema[TRIES] = sorted(reading.bounds)
    else:
        if len(types) == 1 and types[0]:
            schema["type"] = types[0]
        if reading.is_tested and not reading.is_closed and schema.get("type") not in _CONTAINERS:
            schema[TRIES] = ["", PLACEHOLDER]
    return schema | ({"examples": reading.earlier} if reading.earlier else {})


def _is_flag(reading: Reading) -> bool:
    if any(map(_NAMED_AS_FLAG.search, reading.names)) and reading.is_tested:
        return not all(map(_NAMED_AS_CONTENT.search, reading.names))
    return reading.is_tested and not any(map(_NAMED_AS_CONTENT.search, reading.names))


def _choice(reading: Reading, types: list[str]) -> Schema:
    values = reading.choices
    has_else = not (reading.is_closed or reading.lists_the_else)
    if not reading.is_closed and ("boolean" in types or any(value is True for value in values)):
        add_new(values, True, False)
        has_else = has_else and len(values) == len(reading.choices)
    if has_else and (word := _word_for_else(values)):
        values.append(word)
        has_else = False
    if not reading.listed and _is_refusal(values[0]) and (approval := _approval_among(values)):
        # Explore takes the first choice as its base.
        values = [approval, *(value for value in values if value != approval)]
    schema: Schema = {"enum": values, OPEN: True}
    if all(isinstance(value, str) for value in values) and not {"integer", "number"} & set(types):
        schema["type"] = "string"
    numbers = [value for value in values if type(value) in (int, float)]
    if tries := [bound for bound in reading.bounds if bound not in values]:
        schema[TRIES] = tries
    elif has_else:
        schema[TRIES] = [max(numbers) + 1 if len(numbers) == len(values) else SOMETHING_ELSE]
    return schema


def approving_values(record: Schema) -> dict[str, Json]:
    """Returns the value that means "go ahead" for each key of an object that has one."""
    values: dict[str, Json] = {}
    for key, schema in record["properties"].items():
        if approval := _approval_among(schema.get("enum", [])):
            values[key] = approval
        elif schema.get("type") == "boolean" and _names_refusal(key):
            values[key] = False
        elif schema.get("type") == "boolean" and _NAMED_AS_APPROVAL.search(key):
            values[key] = True
    return values


def _approval_among(choices: list[Json]) -> str | None:
    return next((each for each in choices if str(each).lower() in _APPROVALS), None)


def _names_refusal(name: str) -> bool:
    """Returns True for a flag such as `rejected`, but not for `confirm_cancellation`."""
    return bool(_NAMED_AS_REFUSAL.search(name)) and not _NAMED_AS_APPROVAL.search(name)


def _is_refusal(choice: Json) -> bool:
    return str(choice).lower() in _OPPOSITES


def _word_for_else(choices: list[Json]) -> str | None:
    """Names the `else` of a gate that looks only for objections: `approve` beside `reject`."""
    refusals = [each for each in choices if _is_refusal(each)]
    others = {str(each).lower() for each in choices if not _is_refusal(each)}
    if not refusals or others - _REVISIONS:
        return None
    word = _OPPOSITES[refusals[0].lower()]
    if refusals[0].isupper():
        return word.upper()
    return word.title() if refusals[0].istitle() else word
