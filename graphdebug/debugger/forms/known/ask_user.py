"""Deep Agents' `ask_user` tool: a list of questions, each answered with text."""

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.paths import value_at
from graphdebug.core.values import Json
from graphdebug.debugger.forms.known.parts import TEXT, objects_in, one_each, record
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import Schema


def recognise(interrupt: Interrupt) -> Form | None:
    payload = interrupt.payload
    questions = objects_in(value_at(payload, ["questions"]))
    if not questions or payload.get("type") != "ask_user" or "tool_call_id" not in payload:
        return None
    answered = record({"answers": one_each([_answer_to(question) for question in questions])})
    cancelled = record({"status": {"const": "cancelled"}})
    options = [answered | {"title": "answer"}, cancelled | {"title": "cancel"}]
    schema = {"anyOf": options}
    return Form("known", schema, "Deep Agents' ask_user")


def _answer_to(question: dict[str, Json]) -> Schema:
    title = {"title": str(question.get("question"))}
    values = [choice.get("value") for choice in objects_in(question.get("choices"))]
    # The tool always takes other text beside its choices.
    return title | ({"anyOf": [{"enum": values}, TEXT]} if values else TEXT)
