"""An engine's description of its graph. It is stored, so a run can be read without the code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from graphdebug.core.engine_specs import ENGINE_SPECS, SCRIPT, SCRIPT_LIMITS, Capability
from graphdebug.core.launch import Mode
from graphdebug.core.values import Json

START = "__start__"
END = "__end__"


def path_of(scope: str, name: str) -> str:
    """Returns a node's path: `name` in the root graph, `outer/name` inside a subgraph."""
    return f"{scope}/{name}" if scope else name


def innermost(paths: Sequence[str]) -> list[str]:
    """Returns the paths without each subgraph node that has another of them inside it."""
    return [
        path for path in dict.fromkeys(paths) if not any(p.startswith(f"{path}/") for p in paths)
    ]


@dataclass(frozen=True, slots=True)
class Source:
    """The source text of one of the user's functions."""

    name: str
    file: str
    line: int
    """The line of the file on which `text` starts."""
    text: str
    at: int = 0
    """The line of the file that was running, if this is a stack frame."""
    constants: dict[str, Json] = field(default_factory=dict)
    """The simple global and closure values that the function refers to.

    An enum member is under `Class.MEMBER`, and an answer's schema under `response_schema=Name`.
    """


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    kind: str = "function"
    """function, llm, agent, tools, subgraph, entrypoint or task."""
    scope: str = ""
    """The path of the subgraph node that holds it."""
    source: Source | None = None
    tools: tuple[str, ...] = ()
    open_ended: bool = False
    """True if its targets can't be known before it runs."""
    handles_errors: bool = False
    """True if the framework added it, to run only when another node raises."""

    @property
    def path(self) -> str:
        return path_of(self.scope, self.name)


def node_at(path: str, known: Iterable[str]) -> Node:
    """Returns the node at a path. The `known` paths tell its scope, as a name may hold a slash."""
    scope = max((each for each in known if path.startswith(f"{each}/")), key=len, default="")
    return Node(path.removeprefix(f"{scope}/") if scope else path, scope=scope)


@dataclass(frozen=True, slots=True)
class Edge:
    """An edge between two node paths. A subgraph has its own ends, as in `outer/__start__`."""

    source: str
    target: str
    label: str = ""
    conditional: bool = False


@dataclass(frozen=True, slots=True)
class Graph:
    """A graph's nodes and edges, and what its engine can do with it."""

    engine: str
    name: str
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    helpers: tuple[Source, ...] = ()
    """Routers, tools and the functions that nodes call: other code that may read an answer."""
    input_schema: Json = None
    """JSON Schema of a turn's input, as far as it is known."""
    default_input: Json = None
    takes_messages: bool = False
    """True for a conversation: text input is a user message, and a finished run takes another."""
    stand_in: bool = False
    """True if a rule-based stand-in replies in place of a model."""
    model: str = ""
    limits: dict[str, str] = field(default_factory=dict)
    """A sentence for the user on each thing that this graph lacks, by `Capability` value."""
    mode: Mode = "auto"
    """How the engine calls the graph, or `auto` if it has only one way."""
    tools: tuple[str, ...] = ()
    """The tools that the user's modules define, which a node may call without listing them."""
    not_rewound: tuple[str, ...] = ()
    """Which of `context` and `config` hold live objects, whose changes no checkpoint has."""
    has_read_input: bool = False
    """True if its script has read `--input` by `input()`, and made `default_input` from that."""
    continues: str = ""
    """What its script's call continues, such as "a saved thread". It then has no input."""
    left_out: str = ""
    """With `--main`, a sentence on the script's lines that do not run."""

    def lacks(self, capability: Capability) -> str | None:
        """Returns why this graph or its engine lacks `capability`, or None if it has it."""
        known = {spec.name: spec.limits for spec in ENGINE_SPECS} | {SCRIPT: SCRIPT_LIMITS}
        reasons = (x.reason for x in known.get(self.engine, ()) if x.capability is capability)
        return self.limits.get(capability) or next(reasons, None)

    @property
    def root_names(self) -> list[str]:
        """The names of the nodes that are in no subgraph."""
        return [node.name for node in self.nodes if not node.scope]

    def node(self, path: str) -> Node | None:
        return next((node for node in self.nodes if node.path == path), None)
