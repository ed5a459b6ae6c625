"""Tells which of the questions that wait now is one that was asked before.

An interrupt's id can't tell, as it differs between runs.
"""

from collections.abc import Sequence

from graphdebug.core.chat import with_keys_of
from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.events import task_path
from graphdebug.debugger.queries.volatile import Tolerance


def find_same_question(
    asked: Interrupt, others: Sequence[Interrupt], tolerance: Tolerance
) -> Interrupt | None:
    """Returns a question of the same node with the same payload, apart from times and ids."""
    of_node = [each for each in others if each.path == asked.path]
    of_node.sort(key=lambda each: (_task_name(each) != _task_name(asked), each.id != asked.id))
    for each in of_node:
        if tolerance.matches(asked.payload, with_keys_of(asked.payload, each.payload)):
            return each
    return None


def find_counterpart(
    asked: Interrupt, others: Sequence[Interrupt], tolerance: Tolerance
) -> Interrupt | None:
    """Returns a question of the same node and parallel task: the same one, or else its first."""
    of_node = [each for each in others if each.path == asked.path]
    of_task = [each for each in of_node if _task_name(each) == _task_name(asked)]
    # A label may differ between runs, and the number is then all that is left.
    of_task = of_task or [each for each in of_node if task_path(each.task) == task_path(asked.task)]
    if not asked.task:  # It may have been stored without one.
        of_task = of_task or of_node
    return find_same_question(asked, of_task, tolerance) or next(iter(of_task), None)


def _task_name(interrupt: Interrupt) -> str:
    return (interrupt.task and interrupt.task.label) or task_path(interrupt.task)
