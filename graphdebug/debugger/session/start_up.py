"""Serves the calls of a script's start-up, which each new worker of a run repeats."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from graphdebug.core.calls import START_UP, START_UP_NODE, Held, StartUpHeld
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted
from graphdebug.debugger.options import Options
from graphdebug.debugger.session.guard import CallGuard
from graphdebug.debugger.session.listener import Listener, Repeat
from graphdebug.store.history import History
from graphdebug.store.model import StoredCall

_Key = tuple[str, str, int]


class StartUpCalls:
    """Records and replays those calls. They are stored as discarded, so no step counts them."""

    def __init__(
        self,
        options: Options,
        listener: Listener,
        guard: CallGuard,
        keep: Callable[[StoredCall], None],
    ) -> None:
        self._options, self._listener, self._guard, self._keep = options, listener, guard, keep
        self._made: Counter[str] = Counter()
        self._running: dict[_Key, StoredCall] = {}
        self._workers = 0
        self._may_always_write = False

    def begin_worker(self) -> None:
        self._made.clear()
        self._workers += 1

    async def look_up(self, started: CallStarted, history: History | None) -> CallReply:
        """`history` is None before the run's first input. Raises StartUpHeld to hold a write."""
        if started.effect:
            await self._check_write(started.effect, is_repeat=bool(history or self._workers > 1))
            return CallReply(1, may_write=True)
        self._made[started.fingerprint] += 1
        options, occurrence = self._options, self._made[started.fingerprint]
        is_dry = self._guard.is_dry and START_UP not in options.allowed
        is_model = started.type == "model"
        if history and (options.offline or (not options.live if is_model else is_dry)):
            sites = await history.call_sites(started.slot, started.fingerprint)
            if equal := [site for site in sites if site.occurrence == occurrence]:
                response = (await history.call(equal[-1])).response
                return CallReply(occurrence, response, source="recorded")
        if is_model and (options.offline or options.allows_dummy_credentials):
            refusal = "the script's start-up calls a model, and that call has no recording here"
            return CallReply(occurrence, refusal=f"{refusal}. Move it into a node")
        key = (started.slot, started.fingerprint, occurrence)
        self._running[key] = StoredCall(
            START_UP_NODE,
            *key,
            started.request,
            discarded=True,
            type=started.type,
            name=started.name,
        )
        return CallReply(occurrence)

    def finish(self, finished: CallFinished) -> None:
        call = self._running.pop((finished.slot, finished.fingerprint, finished.occurrence), None)
        if call and finished.response is not None:
            self._keep(replace(call, response=finished.response))

    async def _check_write(self, effect: str, *, is_repeat: bool) -> None:
        if START_UP in self._options.allowed:
            return
        if self._guard.is_dry:
            raise StartUpHeld(Held(START_UP, None, effect))
        if is_repeat and not self._may_always_write:
            reason = f"it is about to have this effect: {effect}"
            choice = await self._listener.on_repeat(
                Repeat("node", START_UP, START_UP, None, reason, None)
            )
            if choice.action != "run":
                raise StartUpHeld(Held(START_UP, None, effect))
            self._may_always_write = choice.is_lasting
