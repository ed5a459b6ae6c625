"""LangChain's HumanInTheLoopMiddleware, per call. It declares its schema.

All that the payload adds is the call's current arguments, for an edit to start from.
"""

import copy

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.paths import value_at
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import CURRENT


def recognise(interrupt: Interrupt) -> Form | None:
    arguments = value_at(interrupt.payload, ["args"])
    if value_at(interrupt.payload, ["type"]) != "tool_approval" or not isinstance(arguments, dict):
        return None
    schema = copy.deepcopy(interrupt.schema)
    edited = value_at(schema, ["$defs", "EditedAction", "properties", "args"])
    if not isinstance(edited, dict):
        return None
    model = value_at(schema, ["$defs", str(edited.get("$ref")).rpartition("/")[2]])
    fields = value_at(model if "$ref" in edited else edited, ["properties"])
    if isinstance(fields, dict) and fields:
        for key, value in arguments.items():
            if isinstance(fields.get(key), dict):
                fields[key][CURRENT] = value
    else:
        edited[CURRENT] = arguments
    return Form("declared", schema, "HumanInTheLoopMiddleware's schema")
