"""A tool's step as a Call, so that it can be recorded, stubbed or held."""

from collections.abc import Sequence
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.calls import Call, DependsOnMore
from graphdebug.engines.loops.context import Context
from graphdebug.engines.loops.hooks import current_place
from graphdebug.engines.loops.steps import ToolStep


class ToolCall(Call):
    type = "tool"
    may_await = True

    def __init__(
        self, step: ToolStep, context: Context, answers: Sequence[Json], *, has_asked: bool
    ) -> None:
        """`has_asked` is True if the tool raised the question itself, and so acts on the answer."""
        self.name, self.remote = step.name, step.remote
        self.has_run = False
        self._step, self._context, self._before = step, context, context.encode()
        self._answers, self._taken = answers, 0 if has_asked else len(answers)

    def request(self) -> Json:
        return self._step.args

    def run(self) -> Any:
        self.has_run, self._taken = True, len(self._answers)
        return self._step.run()

    def encode(self, result: Any) -> Json:
        if self._step.asks(result):
            raise DependsOnMore
        before, after = self._before, self._context.encode()
        changed = [key for key in before | after if before.get(key, ()) != after.get(key, ())]
        return {
            "result": self._step.encode(result),
            "before": {key: before[key] for key in changed if key in before},
            "after": {key: after[key] for key in changed if key in after},
        }

    def replay(self, stored: Json) -> Any:
        now = self._context.encode()
        for key in stored["before"] | stored["after"]:
            if now.get(key, ()) != stored["before"].get(key, ()):
                raise Unstorable(f"it changed {key or 'the context'}, which had another value then")
        kept = {key: value for key, value in now.items() if key not in stored["before"]}
        self._context.restore(kept | stored["after"])
        return self._step.decode(stored["result"])

    def stub(self, value: Json) -> Any:
        return self._step.stub(value)

    def fail(self, error: Exception) -> Any:
        return self._step.fail(error)

    def is_bystander(self) -> bool:
        # A tool that has written can't be started again, which an inner agent's question needs.
        return bool(self._step.inner_agent and current_place.get().hooks)

    def answers(self) -> Sequence[Any]:
        return self._answers

    def answers_taken(self) -> int:
        return self._taken

    def question_in(self, error: BaseException) -> Json:
        if self._step.asks(error):
            raise DependsOnMore
        return None

    def interrupt(self, question: Json = None) -> None:
        self._taken += 1
