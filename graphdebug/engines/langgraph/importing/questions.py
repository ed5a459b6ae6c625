"""Reconstructs a task's questions and answers from the little that a database keeps.

It keeps a task's last interrupt, and the list of its answers. That list is not written again when
the task finishes, so a task that asked twice has lost its first payload and its last answer.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from langgraph.types import Interrupt

from graphdebug.core.saved_threads import NOT_SAVED
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.importing.steps import SavedStep, SavedTask
from graphdebug.engines.langgraph.private.checkpoints import interrupt_id

UNANSWERED: Any = object()


@dataclass(slots=True)
class SavedQuestion:
    interrupt: Any
    answer: Any
    earlier: list[Any]
    """The answers that its task holds while it waits."""
    doubt: str = ""
    """Why the checkpoint at which it was asked can't be rebuilt, or "" if it can."""
    is_settled: bool = False
    """True once the player has given it its answer."""


def own_questions(step: SavedStep, task: SavedTask) -> list[SavedQuestion]:
    """Returns the questions of the task's own function, not of a subgraph or a `@task`."""
    answers = list(step.written(task.id, private.RESUME, ()))
    ids = [interrupt_id(step.namespace_of(task), count) for count in range(len(answers) + 1)]
    last = next((each for each in step.interrupts(task.id) if each.id in ids), None)
    asked = [Interrupt(NOT_SAVED, ids[count]) for count in range(len(answers))]
    has_ended = _has_ended(step, task.id) or step.written(task.id, private.ERROR)
    if last and last.id != ids[-1] and has_ended:
        asked[ids.index(last.id)] = last
    elif last and ids.count(last.id) > 1 and has_ended and not _has_more(step, task.id, answers):
        # An older LangGraph gives them all one id. Most nodes ask once, so this one was answered.
        asked[-1] = last
    elif last:
        asked.append(last)
        answers.append(_last_answer(step, task.id, answers))
    return [
        SavedQuestion(each, answers[count], answers[:count]) for count, each in enumerate(asked)
    ]


def passed_on(step: SavedStep, task: SavedTask, names: Iterable[str]) -> list[SavedQuestion]:
    """Returns the questions raised inside the task by code that has no checkpoints of its own.

    `names` are the names of all nodes.
    """
    held = list(step.written(task.id, private.RESUME, ()))
    is_first_asker = task.id == next((key for key in step.tasks if step.interrupts(key)), None)
    found = {}
    for asker in [task.id, *(step.calls if is_first_asker else ())]:
        told = step.written(asker, private.RESUME, ())
        # An id tells how many answers came before it, given the name of the `@task` that asked.
        places = (f"{step.namespace_of(task)}|{name}:{asker}" for name in names)
        answers = {interrupt_id(p, count): each for p in places for count, each in enumerate(told)}
        answers |= step.inner_answers
        lost = NOT_SAVED if _has_ended(step, asker) else UNANSWERED
        for each in step.interrupts(asker):
            found[each.id] = SavedQuestion(each, answers.get(each.id, lost), held)
    return sorted(found.values(), key=lambda question: question.answer is UNANSWERED)


def _has_ended(step: SavedStep, task_id: str) -> bool:
    # `update_state` writes in a task's name, though the task never ran.
    return step.following == "loop" or (bool(step.output(task_id)) and step.following != "update")


def _has_more(step: SavedStep, task_id: str, answers: list[Any]) -> bool:
    """Returns True if the database shows an answer of this task beyond `answers`."""
    return _last_answer(step, task_id, answers) not in (NOT_SAVED, UNANSWERED)


def _last_answer(step: SavedStep, task_id: str, earlier: list[Any]) -> Any:
    if not _has_ended(step, task_id):
        return UNANSWERED
    # An answer given without an id is also saved on its own, until the next such answer.
    bare = step.written(private.NULL_TASK_ID, private.RESUME, NOT_SAVED)
    is_only_asker = [key for key in step.writes if step.interrupts(key)] == [task_id]
    return bare if is_only_asker and bare not in earlier else NOT_SAVED
