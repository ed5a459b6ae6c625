"""Turns how a tool or a node ended into a recording, and a recording back into that ending."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphdebug.core.calls import Outcome
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import digest_of
from graphdebug.engines.calls import Call, DependsOnMore
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.stored_errors import encode_error, rebuild_error


def digests_of(answers: Sequence[Any]) -> tuple[str, ...]:
    return tuple(digest_of(plain(answer)) for answer in answers)


def outcome_of(call: Call, result: Any, error: BaseException | None, taken_before: int) -> Outcome:
    """Returns how a call ended. It never raises, since recording must not fail the step."""
    try:
        outcome = _ending_of(call, result, error)
    except DependsOnMore:
        outcome = Outcome("unfinished")
    except Exception as cause:
        outcome = Outcome("unstorable", summary=one_line(str(cause)))
    return replace(outcome, answers=digests_of(call.answers()[taken_before : call.answers_taken()]))


def end_as(call: Call, outcome: Outcome) -> Any:
    """Returns, raises or asks as the recorded call did. Raises Unstorable if it can't."""
    for _ in outcome.answers:
        call.interrupt()
    if outcome.ending == "asked":
        call.interrupt(outcome.value)
    if outcome.ending == "raised":
        return call.fail(rebuild_error(outcome.value))
    return call.replay(outcome.value)


def _ending_of(call: Call, result: Any, error: BaseException | None) -> Outcome:
    if error is None:
        shown = getattr(result, "content", None) or getattr(result, "value", result)
        return Outcome("returned", call.encode(result), brief(plain(shown)))
    if (question := call.question_in(error)) is not None:
        return Outcome("asked", question, "it asked a question")
    if not isinstance(error, Exception) or type(error).__name__ == "BdbQuit":
        raise DependsOnMore
    return Outcome("raised", encode_error(error), one_line(f"raised {message_of(error)}"))
