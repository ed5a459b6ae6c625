"""What the debugger and its worker say to each other: one JSON object a line, named by `op`.

| The debugger sends | With                      | The worker ends its reply with  |
| ------------------ | ------------------------- | ------------------------------- |
| load               | launch, location, offline | loaded (graph, code, files)     |
| check              | document                  | fits                            |
| move               | document, move, fields    | rest (rest, patch, events)      |
| next               |                           | the move's next rest            |
| any other request  | what its handler takes    | result (value)                  |

Any request may end with `refused` (message, traceback) instead. Before that, the worker may send
`events`, `secret` and `console_closed`, and ask `look_up` or `console`, which get a `reply`.
While a move waits at a rest, any request but `next` abandons it.
"""

from typing import TypeAlias

from graphdebug.core.checkpoints import StepReport
from graphdebug.core.values import Json

Message: TypeAlias = dict[str, Json]

GREETING = b"graphdebug worker"
"""The worker's first line. An interpreter may print before that, while it starts."""

EMPTY_VALUES: dict[str, Json] = {"state": {}, "scopes": {}, "snapshot": None}
"""The values of a graph before its first input. A rest's patch changes the last document."""


def ends_move(report: StepReport) -> bool:
    return report.status != "stopped" or report.static_pause
