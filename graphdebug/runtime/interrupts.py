"""Stops a node to ask a question."""

import functools
from typing import Any, TypeVar, overload

from pydantic import TypeAdapter, ValidationError

from graphdebug.runtime.copies import detached
from graphdebug.runtime.errors import GraphError, complaints
from graphdebug.runtime.tasks import Interrupt, current_attempt

_Answer = TypeVar("_Answer")


class Paused(BaseException):
    """Unwinds a node that has asked. It passes through the node's own `except Exception`."""


@overload
def interrupt(payload: Any = None, *, response_schema: type[_Answer]) -> _Answer: ...
@overload
def interrupt(payload: Any = None, *, response_schema: Any = None) -> Any: ...
def interrupt(payload: Any = None, *, response_schema: Any = None) -> Any:
    """Asks a person, and returns the answer.

    The node or tool stops here. Once answered it starts again from its first line, and this call
    then returns. `response_schema` is a type that pydantic can check, or a JSON Schema.
    """
    attempt = current_attempt.get()
    if attempt is None:
        raise GraphError(
            "interrupt() was called outside a running node or tool."
            " Call it from the node itself, not from a thread that the node starts"
        )
    task = attempt.task
    if attempt.answers_used < len(task.answers):
        attempt.answers_used += 1
        return checked_answer(task.answers[attempt.answers_used - 1], response_schema)
    if attempt.question is None:
        question = Interrupt(attempt.question_id, task.node, payload, response_schema)
        attempt.observer.on_interrupt(question)
        attempt.question = question
    raise Paused


def checked_answer(answer: Any, response_schema: Any) -> Any:
    # The node runs again for each later question, and must get this answer unchanged each time.
    answer = detached(answer, "the answer")
    if response_schema is None or isinstance(response_schema, dict):
        return answer
    try:
        return _adapter(response_schema).validate_python(answer)
    except ValidationError as error:
        raise GraphError(
            f"the answer was refused ({complaints(error)}). Give a different answer"
        ) from error


def json_schema(response_schema: Any) -> Any:
    if response_schema is None or isinstance(response_schema, dict):
        return response_schema
    return _adapter(response_schema).json_schema()


def _adapter(response_schema: Any) -> TypeAdapter[Any]:
    if isinstance(response_schema, type):
        return _class_adapter(response_schema)
    return TypeAdapter(response_schema)


@functools.lru_cache(maxsize=256)
def _class_adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
