"""The messages between the debugger and its worker: one JSON object a line, tagged by `kind`.

The debugger sends a request, and the worker ends its work on it with a result or RequestRefused.
Before that, the worker may send notifications, and ask questions that the debugger replies to.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from graphdebug.core.boundary import Io
from graphdebug.core.calls import CallType, DryChoice, Held, ReplySource
from graphdebug.core.checkpoints import CheckpointValues, FailureCode, StepReport
from graphdebug.core.errors import ErrorCode
from graphdebug.core.events import Event
from graphdebug.core.graph import Graph
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.lines import LinesRecorded
from graphdebug.core.moves import Move
from graphdebug.core.patch import Patch
from graphdebug.core.records import to_tagged_json, union_reader
from graphdebug.core.saved_threads import SavedCall, ThreadFilter, ThreadPage
from graphdebug.core.values import Json, from_bytes, to_bytes

GREETING = b"graphdebug worker"
"""The worker's first line. An interpreter may print before that, while it starts."""

END_OF_OUTPUT = b"\0graphdebug step"
"""Ends a step's raw output, which has a pipe of its own, if the next step begins at once."""


# A template answers each request for a worker with one of these words and a detail, on a line.
FORKED = b"forked"
"""With the worker's process id. The template will write its exit status to the pipe for that."""
BECAME = b"became"
"""With its own process id. Forking was not safe, so the template is the worker now."""
STALE = b"stale"
"""The graph's imports or the libraries have changed."""
REFUSED = b"refused"
"""With an import that only a worker may make. The template has ended."""
PROGRESS = b"progress"
"""With a message about a slow import. The answer is still to come."""

TEST_VARIABLE = "PYTEST_CURRENT_TEST"
"""The one variable in which a worker may differ from its template. Each request has its value."""


@dataclass(frozen=True, slots=True)
class Streaming:
    """Where chat models are asked to stream during one step, though the program does not ask."""

    everywhere: bool = False
    nodes: tuple[str, ...] = ()


NO_STREAMING = Streaming()


@dataclass(frozen=True, slots=True)
class Guard:
    """What the worker must know of the policy during one step, as it can't ask about everything."""

    nodes: tuple[str, ...] = ()
    """The names and paths of the nodes that it asks about before they start."""
    is_dry: bool = False
    holds_writes: bool = False
    """True if no write goes out unasked, apart from those of `allowed`."""
    allowed: tuple[str, ...] = ()
    uploads_traces: bool = True
    is_restoring: bool = False
    """True if the whole step runs again, only to get back to where it was."""
    serves_http: bool = False
    """True if an HTTP request may get a recording or a stub, though the step is not dry."""
    files: tuple[str, ...] = ()
    """The files that the run has written, which a dry step reads as they were."""
    uses_kernel: bool = False
    past_calls: int = 0
    """How many recorded model calls a script makes again before it has caught up."""
    sends_models: bool = False
    """True if each model call is sent as it is, so that the worker need not ask."""


NO_GUARD = Guard()


# Requests, from the debugger.


@dataclass(eq=False, repr=False)
class Load:
    """Imports the graph. The result is Loaded."""

    kind: ClassVar = "load"
    launch: Launch
    location: GraphLocation
    offline: bool
    guard: Guard
    nearby_env: str
    """The nearest `.env` as `--env-file` would name it, or ""."""
    nearby_variables: tuple[str, ...]
    """The names that it sets, and the worker starts without."""
    records_lines: bool = False


@dataclass(eq=False, repr=False)
class Attach:
    """Waits until an IDE's debugger has connected. The result is Attached."""

    kind: ClassVar = "attach"
    port: int
    debugpy: str
    """The folder of the debugger's own debugpy, or "" if it has none."""


@dataclass(eq=False, repr=False)
class CheckSnapshot:
    """Asks whether the loaded code can continue from a snapshot. The result is SnapshotFits."""

    kind: ClassVar = "check_snapshot"
    snapshot: Json


@dataclass(eq=False, repr=False)
class MakeMove:
    """Restores `values` and makes a move. The result is the move's first StepFinished."""

    kind: ClassVar = "make_move"
    move: Move
    values: CheckpointValues | None
    """None for those of the worker's last checkpoint."""
    streaming: Streaming = NO_STREAMING
    guard: Guard = NO_GUARD
    further: int = 0
    """As in NextStep."""


@dataclass(eq=False, repr=False)
class NextStep:
    """Takes the next step of the open move. Any other request abandons that move."""

    kind: ClassVar = "next_step"
    streaming: Streaming = NO_STREAMING
    guard: Guard = NO_GUARD
    further: int = 0
    """How many more steps the worker may then begin by itself, in the same way."""


@dataclass(eq=False, repr=False)
class HoldBack:
    """Takes back `further`, so that the worker waits at its next checkpoint. It has no result."""

    kind: ClassVar = "hold_back"


@dataclass(eq=False, repr=False)
class ListThreads:
    """Reads a page of a framework's database. The result is ThreadsListed."""

    kind: ClassVar = "list_threads"
    database: str
    skip: int
    size: int
    wanted: ThreadFilter
    headers: dict[str, str]


@dataclass(eq=False, repr=False)
class CopyThread:
    """Reads one thread of a framework's database. The result is ThreadCopied."""

    kind: ClassVar = "copy_thread"
    database: str
    thread: str
    headers: dict[str, str]


# Results, from the worker.


@dataclass(eq=False, repr=False)
class Loaded:
    kind: ClassVar = "loaded"
    graph: Graph
    session: str = ""
    """The session that the graph sees, which a script picks for a new run."""


@dataclass(eq=False, repr=False)
class Attached:
    kind: ClassVar = "attached"
    port: int


@dataclass(eq=False, repr=False)
class SnapshotFits:
    kind: ClassVar = "snapshot_fits"


@dataclass(eq=False, repr=False)
class StepFinished:
    kind: ClassVar = "step_finished"
    report: StepReport
    patch: Patch
    """Turns the values of the previous checkpoint into this one's."""
    events: tuple[Event, ...] = ()
    has_running_nodes: bool = False
    """True if nodes still run. The worker then takes only NextStep, and a move needs a new one."""
    open_nodes: tuple[str, ...] = ()
    """If none runs: the nodes that have begun and not ended, as around a subgraph."""
    goes_on: bool = False
    """True if the worker has begun the next step. Its NextStep then only says this is stored."""


@dataclass(eq=False, repr=False)
class CopiedStep:
    move: Move
    step: StepFinished
    time: float
    calls: tuple[SavedCall, ...]


@dataclass(eq=False, repr=False)
class ThreadsListed:
    kind: ClassVar = "threads_listed"
    page: ThreadPage


@dataclass(eq=False, repr=False)
class ThreadCopied:
    """Holds the whole thread, so that a refusal halfway leaves nothing stored."""

    kind: ClassVar = "thread_copied"
    steps: tuple[CopiedStep, ...]


@dataclass(eq=False, repr=False)
class RequestRefused:
    """Carries a UsageError."""

    kind: ClassVar = "refused"
    message: str
    traceback: str = ""
    code: ErrorCode | None = None


# Notifications, from the worker.


@dataclass(eq=False, repr=False)
class EventsHappened:
    kind: ClassVar = "events_happened"
    events: tuple[Event, ...]


@dataclass(eq=False, repr=False)
class SourcesRead:
    """Says which code the worker runs. It comes before Loaded, and again when that changes."""

    kind: ClassVar = "sources_read"
    code: str
    """The code version."""
    files: dict[str, str]
    """The SHA-256 of each file that the code came from, by its path."""
    data_files: dict[str, str]
    """The new value of `Launch.data_files`."""


@dataclass(eq=False, repr=False)
class SecretFound:
    """Names a credential, which the debugger masks from then on."""

    kind: ClassVar = "secret_found"
    value: str
    name: str
    is_variable: bool
    """True if loading the graph sets the variable `name`, so that it comes back from there."""


@dataclass(eq=False, repr=False)
class CallFinished:
    """Gives the response of a call to record, or None if there is nothing to record."""

    kind: ClassVar = "call_finished"
    id: str
    response: Json


@dataclass(eq=False, repr=False)
class IoMade:
    """Reports I/O in the order in which it began. A CallFinished follows each without a reply."""

    kind: ClassVar = "io_made"
    calls: tuple[Io, ...] = ()
    is_catching_up: bool = False
    ids: tuple[str, ...] = ()
    """The ids that libraries have generated. They are not replayed."""
    servers: tuple[str, ...] = ()
    """The servers that a driver has connected to."""
    files_read: tuple[str, ...] = ()
    """The files that a whole script has opened to read, other than a library's."""


@dataclass(eq=False, repr=False)
class ConsoleClosed:
    """pdb has ended, with `text` as its last output."""

    kind: ClassVar = "console_closed"
    text: str


# The worker's questions, each with the debugger's reply.


@dataclass(eq=False, repr=False)
class CallStarted:
    """Asks how to serve a call. `request` is the normal form that was fingerprinted."""

    kind: ClassVar = "call_started"
    node: str
    slot: str
    fingerprint: str
    """It is "" for a write outside any tool or node, as by a router, a hook or a start-up."""
    request: Json
    type: CallType = "model"
    name: str = ""
    task: str = ""
    """The path of its parallel task."""
    answers: tuple[str, ...] = ()
    """A digest of each answer that waits for it."""
    remote: Literal["", "reads", "writes"] = ""
    """What a tool in an MCP server may do there."""
    sees_state: bool = False
    """True for a tool whose result may depend on the state too."""
    is_allowed: bool = False
    """True if it is made inside a call that may write."""
    may_be_early: bool = False
    """True if a script that catches up may be making a model call from after the checkpoint.

    That happens where its calls overlapped, as they may then start in another order.
    """
    effect: str = ""
    """The first write of a tool or a node that is already running, and now waits to make it."""
    io: Io | None = None
    """That write, if it is one that can be recorded."""
    can_send: bool = True
    """False once one of its writes was served, since a real write must not build on that."""
    can_unwind: bool = True
    """False on a thread or a task of no node, where an exception would hang the step."""
    is_catching_up: bool = False
    """True if the engine is running code again, to get back to a checkpoint."""
    id: str = ""
    """Set if the debugger has been asked about this call before."""
    is_sent: bool = False
    """True if the worker only tells of a model call, under an id of its own, and gets no reply."""


@dataclass(eq=False, repr=False)
class IoStarted:
    """Asks for the reply to some I/O. A write that gets none must still be asked about."""

    kind: ClassVar = "io_started"
    io: Io
    is_allowed: bool = False
    is_catching_up: bool = False
    choice: DryChoice = ""


@dataclass(eq=False, repr=False)
class FileAsked:
    """Asks what the branch has done to a file. The reply has `before` and `changes`."""

    kind: ClassVar = "file_asked"
    path: str


@dataclass(eq=False, repr=False)
class PastAsked:
    """Asks for the branch's snapshots. The reply has each checkpoint's time and its patch."""

    kind: ClassVar = "past_asked"


@dataclass(eq=False, repr=False)
class PromptRepeated:
    """A script that is catching up asks again. The reply has the answer that it got before."""

    kind: ClassVar = "prompt_repeated"
    node: str
    payload: Json


@dataclass(eq=False, repr=False)
class CatchingUpEnded:
    """A script has stopped catching up."""

    kind: ClassVar = "catching_up_ended"
    instead: str = ""
    """What it does in place of getting to the checkpoint, as in `it ends`."""


@dataclass(eq=False, repr=False)
class CallReply:
    kind: ClassVar = "call_reply"
    id: str
    """The call's id, by which its events and its response name it."""
    response: Json = None
    """The recorded response, or the stub's value."""
    refusal: str = ""
    """Why the step must fail, if it must."""
    code: FailureCode | None = None
    held: Held | None = None
    source: ReplySource = "live"
    error: str | None = None
    """The text of the error that a stub raises."""
    changes: dict[str, str] = field(default_factory=dict)
    """A model request's new `model` and `system`."""
    may_write: bool = False
    is_approximate: bool = False
    """True if the recording is of a request with another clock, timing or generated id."""
    choice: DryChoice = ""


@dataclass(eq=False, repr=False)
class ConsolePrompt:
    """Asks for a line of input for pdb. `text` ends with the prompt."""

    kind: ClassVar = "console_prompt"
    text: str


@dataclass(eq=False, repr=False)
class ConsoleReply:
    kind: ClassVar = "console_reply"
    line: str | None
    """None if there is no terminal."""


Request: TypeAlias = Load | Attach | CheckSnapshot | MakeMove | NextStep | ListThreads | CopyThread
DebuggerMessage: TypeAlias = Request | HoldBack | CallReply | ConsoleReply

Result: TypeAlias = Loaded | Attached | SnapshotFits | StepFinished | ThreadsListed | ThreadCopied
Notification: TypeAlias = (
    EventsHappened
    | SourcesRead
    | SecretFound
    | CallFinished
    | IoMade
    | LinesRecorded
    | ConsoleClosed
)
CallQuestion: TypeAlias = (
    CallStarted | IoStarted | FileAsked | PastAsked | PromptRepeated | CatchingUpEnded
)
Question: TypeAlias = CallQuestion | ConsolePrompt
WorkerMessage: TypeAlias = Result | RequestRefused | Notification | Question

_read_debugger_message = union_reader(DebuggerMessage)
_read_worker_message = union_reader(WorkerMessage)


def encode(message: DebuggerMessage | WorkerMessage) -> bytes:
    return to_bytes(to_tagged_json(message))


def decode_from_debugger(line: bytes) -> DebuggerMessage:
    message: DebuggerMessage = _read_debugger_message(from_bytes(line))
    return message


def read_worker_message(data: Json) -> WorkerMessage:
    message: WorkerMessage = _read_worker_message(data)
    return message
