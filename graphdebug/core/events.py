"""What happened during a step.

| kind      | data                                                                          |
| --------- | ----------------------------------------------------------------------------- |
| input     | input                                                                         |
| node      | ms, update; input, where that was not the state. The node has finished.       |
| token     | text. Shown as it arrives, and never stored.                                  |
| model     | model, origin (live, recorded or stand-in), request, messages, reply, tokens  |
|           | ({input, output} or null), ms; url; error, if it failed. `messages` and       |
|           | `reply` have the state's message form.                                        |
| tool      | name, args, ms, and result or error                                           |
| effect    | type (request, connection, process or file), detail                           |
| print     | text, stream (stdout or stderr)                                               |
| custom    | value                                                                         |
| notice    | text: a retry, a timeout, a slow import, a cut                                |
| interrupt | id, payload                                                                   |
| decision  | number, answer                                                                |
| edit      | path, value                                                                   |
| warning   | text                                                                          |
| error     | text                                                                          |

Model and effect events also have the `file` and `line` of the user's code, where there is one.
"""

from typing import Literal, NamedTuple

from graphdebug.core.values import Json

EventKind = Literal[
    "input",
    "node",
    "token",
    "model",
    "tool",
    "effect",
    "print",
    "custom",
    "notice",
    "interrupt",
    "decision",
    "edit",
    "warning",
    "error",
]


class Event(NamedTuple):
    kind: EventKind
    node: str
    """The node's path, or "" outside any node."""
    data: dict[str, Json]


def tokens_in(data: dict[str, Json]) -> int:
    """Those that a model event sent and received."""
    return sum(filter(None, (data.get("tokens") or {}).values()))
