"""Decides which chat models are asked to stream in the next step.

Outside the chat-completions API, a streamed call is another request than a plain one, with another
form of reply. So a call that was recorded under `--stream` has to stream again to find its reply.
"""

from collections import Counter, defaultdict, deque

from graphdebug.core.protocol import Streaming
from graphdebug.debugger.options import Options
from graphdebug.store.history import History


class StreamSwitch:
    def __init__(self, options: Options) -> None:
        self.is_on = options.stream
        self._is_fresh, self._cassette = options.policy.recordings == "fresh", options.cassette
        self._upcoming: dict[str, deque[bool]] | None = None
        """For each node, whether each of its calls after the head was recorded as a stream."""

    def forget(self) -> None:
        """Call it when the head moves to another checkpoint, or a step is not kept."""
        self._upcoming = None

    def count_call(self, node: str) -> None:
        if self._upcoming and self._upcoming.get(node):
            self._upcoming[node].popleft()

    async def for_step_after(self, history: History, branch: int, step: int) -> Streaming:
        """Returns what streams in the next step of a run in which the switch has been on."""
        if self.is_on or self._is_fresh:
            return Streaming(everywhere=self.is_on)
        if self._cassette:
            return Streaming(nodes=self._cassette.streamed_nodes())
        if self._upcoming is None:
            self._upcoming = await _upcoming_calls(history, branch, step)
        return Streaming(
            nodes=tuple(n for n, calls in self._upcoming.items() if calls and calls[0])
        )


async def _upcoming_calls(history: History, branch: int, step: int) -> dict[str, deque[bool]]:
    """Takes each node's later calls from `branch`, or else from its nearest ancestor."""
    made = Counter(call.node for call in await history.calls(branch, step))
    upcoming: dict[str, deque[bool]] = {}
    source: int | None = branch
    while source:
        streams = defaultdict(list)
        for call in await history.calls(source):
            streams[call.node].append(bool(call.request.get("stream")))
        for node, calls in streams.items():
            if later := calls[made[node] :]:
                upcoming.setdefault(node, deque(later))
        source = await history.parent(source)
    return upcoming
