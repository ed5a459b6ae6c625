"""Groups the branches that end alike, and words what tells each group from the others."""

from dataclasses import dataclass

from graphdebug.core.paths import MISSING, Path
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json, same
from graphdebug.debugger.explore.findings import Exploration, ExploredBranch
from graphdebug.debugger.queries.alignment import content_key, describe_change
from graphdebug.debugger.queries.descriptions import describe_status
from graphdebug.debugger.queries.differences import is_result
from graphdebug.debugger.queries.report import output_at
from graphdebug.store.model import Ref

_MAX_WHOLE = 60


@dataclass(frozen=True, slots=True)
class Outcome:
    text: str
    """One printable line."""
    branches: list[ExploredBranch]


def outcomes_of(result: Exploration) -> list[Outcome]:
    """Returns the groups in the order of `result.branches`."""
    groups: dict[str, list[ExploredBranch]] = {}
    states = {each.ref: _own(each.tip.state, result.graph.engine) for each in result.found}
    for branch in result.branches:
        checkpoint = branch.tip.checkpoint
        ending = [describe_status(checkpoint), str(checkpoint.failure), output_at(branch.tip)]
        values = None if checkpoint.failure else states[branch.ref]
        groups.setdefault(content_key([ending, values]), []).append(branch)
    finished = [each for each in result.found if each.tip.checkpoint.status == "done"]
    contrast = _Contrast(finished, states)
    return [Outcome(contrast.describe(group), group) for group in groups.values()]


def _own(value: Json, engine: str, path: Path = ()) -> Json:
    """Returns a state without what the framework keeps for itself."""
    if isinstance(value, dict):
        kept = (key for key in value if is_result((*path, key), engine))
        return {key: _own(value[key], engine, (*path, key)) for key in kept}
    if isinstance(value, list):
        return [_own(item, engine, (*path, index)) for index, item in enumerate(value)]
    return value


class _Contrast:
    def __init__(self, finished: list[ExploredBranch], own_states: dict[Ref, Json]) -> None:
        """The first of the `finished` branches is the one that the others are compared with."""
        self._finished, self._states = finished, own_states
        states = [own_states[each.ref] for each in finished]
        self._keys = [
            key
            for key in dict.fromkeys(key for state in states for key in state)
            if not all(
                same(state.get(key, MISSING), states[0].get(key, MISSING)) for state in states
            )
        ]
        self._outputs_differ = len({output_at(each.tip) for each in finished}) > 1
        self._is_short = all(len(self._whole(state)) <= _MAX_WHOLE for state in states)

    def describe(self, group: list[ExploredBranch]) -> str:
        branch = group[0]
        checkpoint = branch.tip.checkpoint
        status = describe_status(checkpoint)
        detail = checkpoint.failure.message if checkpoint.failure else ""
        if checkpoint.held:
            detail = checkpoint.held.effect
        if checkpoint.status == "done":
            detail = self._detail(group)
        return f"{status}: {one_line(detail)}" if detail else status

    def _detail(self, group: list[ExploredBranch]) -> str:
        tip, first = group[0].tip, self._finished[0]
        output = output_at(tip)
        if output and self._outputs_differ:
            return output
        if self._keys and self._is_short:
            return self._whole(self._states[group[0].ref])
        if self._keys and not any(each is first for each in group):
            return describe_change(self._states[first.ref], self._states[group[0].ref], 80)
        changed = {key: tip.state.get(key) for key in tip.checkpoint.changed}
        return output or (brief(changed) if changed else "")

    def _whole(self, state: dict[str, Json]) -> str:
        return brief({key: state[key] for key in self._keys if key in state}, _MAX_WHOLE + 1)
