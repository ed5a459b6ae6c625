"""Makes the debugger's moves on an agent loop."""

from dataclasses import replace

from graphdebug.core.checkpoints import Interrupt, Kind, Status, StepReport
from graphdebug.core.errors import UsageError
from graphdebug.core.events import NoticeEvent
from graphdebug.core.graph import END, START, Edge, Graph
from graphdebug.core.launch import Launch
from graphdebug.core.moves import Answer, Continue, Edit, Move, Start
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Abandoned, CannotContinue, Host, TaskLocation, Unstorable
from graphdebug.engines.loops.adapter import Adapter, TurnEnd
from graphdebug.engines.loops.context import LiveContext, SharedContext, type_name
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.messages import checked_messages, edited_history
from graphdebug.engines.loops.progress import StepNews
from graphdebug.engines.loops.snapshot import TurnSnapshot
from graphdebug.engines.loops.steps import ToolStep
from graphdebug.engines.loops.structure import describe_agents
from graphdebug.engines.loops.turn import Turn, current_turn
from graphdebug.engines.loops.visits import Pause
from graphdebug.engines.support.edits import edited, unknown_key
from graphdebug.engines.support.failures import failure_of
from graphdebug.engines.support.plain import plain

_FORMAT = 1
_EDIT_A_CALL = "To change a reply or a result, use `replay --call N --reply`"


class LoopEngine:
    def __init__(self, adapter: Adapter, launch: Launch, host: Host) -> None:
        self._adapter, self._launch, self._host = adapter, launch, host
        self._format = f"{adapter.spec.name} {_FORMAT}"
        self._snapshot: TurnSnapshot | None = None
        self._turn: Turn | None = None
        """The open turn, stopped at `_snapshot`. It outlives a move, so no hook runs again."""
        self._before_call: TurnSnapshot | None = None
        """Where the running step had got when its call began, if hooks ran before that."""
        self._conversions = Conversions()
        self._live, self._given = None, None
        if launch.has_live_context and launch.context is not None and adapter.shares_context:
            self._live = LiveContext(adapter.context_key, launch.context)
        else:
            self._given = plain(launch.context)

    def describe(self) -> Graph:
        return describe_agents(self._adapter, self._launch.forced_model)

    def restore(self, snapshot: Json) -> None:
        restored = None if snapshot is None else TurnSnapshot.read(snapshot, self._format)
        if restored and not self._live and restored.given_context != self._given:
            context = self._new_context()
            restored = restored.with_context(context.encode(), context.shown())
            restored = replace(restored, given_context=self._given)
        if restored != self._snapshot:
            self._close_turn()
        self._snapshot = restored

    def move(self, move: Move) -> None:
        if not isinstance(move, Start) and self._snapshot is None:
            raise UsageError("the agent has had no input yet. Start a run first")
        if isinstance(move, Continue) and move.has_new_code and not self._turn:
            self._snapshot = self._now.without_last_hooks()
        continues = isinstance(move, Continue) or self._apply(move)
        while continues:
            continues = self._step()

    def has_running_nodes(self) -> bool:
        return False

    def locate(self) -> TaskLocation | None:
        return turn.locate() if (turn := current_turn()) else None

    @property
    def _now(self) -> TurnSnapshot:
        assert self._snapshot
        return self._snapshot

    # Inputs, answers and edits. They run none of the user's code.

    def _apply(self, move: Start | Answer | Edit) -> bool:
        if isinstance(move, Answer):
            return self._report("decision", self._answered(move), StepNews())
        self._close_turn()
        if isinstance(move, Edit):
            return self._report("edit", self._edited(move), StepNews())
        snapshot = self._started(move)
        return self._report("input", snapshot, StepNews(edges=[Edge(START, snapshot.agent)]))

    def _started(self, move: Start) -> TurnSnapshot:
        if move.skips_question:
            raise UsageError(
                "an agent's turn can't be skipped, as its tool calls need results."
                " Answer or reject them first"
            )
        adapter, before = self._adapter, self._snapshot
        history = adapter.with_input(before.history if before else [], move.input)
        context = self._context_at(before)
        if not before and self._launch.context is None and context.shown() is not None:
            text = f"no --context was given, so the agent gets {type_name(adapter.context_type)}()"
            self._host.emit(NoticeEvent("", text))
        context.take_input(move.input)
        agent = before.agent if before else adapter.inspect(adapter.root).name
        stored = context.encode()
        return TurnSnapshot(
            format=self._format,
            history=history,
            input=move.input,
            first_agent=agent,
            first_context=stored,
            given_context=self._given,
            next=[agent],
            agent=agent,
            context=stored,
            shown_context=context.shown(),
            messages=self._shown(history),
        )

    def _answered(self, move: Answer) -> TurnSnapshot:
        if move.goto or move.update:
            raise UsageError("an agent takes no goto or update with an answer. Send it alone")
        now = self._now
        answers = now.answers | move.by_interrupt
        approved = [key for key in answers if self._adapter.lets_tool_run(answers[key])]
        tools = [now.waiting[key]["tool"] for key in approved]
        return replace(now, answers=answers, next_tools=tools[:1])

    def _edited(self, move: Edit) -> TurnSnapshot:
        if move.update:
            raise UsageError("an agent has no reducers for an update to go through. Use --set")
        adapter, now = self._adapter, self._now.without_last_hooks()
        context, messages = self._context_at(now), now.messages
        for change in move.changes:
            key = change.path[0]
            if change.scope:
                raise UsageError(f"the messages of {change.scope} can't be edited. {_EDIT_A_CALL}")
            if key == "messages":
                messages = checked_messages(edited(messages, change, list))
            elif key == adapter.context_key:
                context.edit(change)
            else:
                keys = now.values(adapter.context_key).state
                if key not in keys:
                    raise unknown_key(change, keys)
                raise UsageError(f"{key} is only shown. Edit messages or {adapter.context_key}")
        if messages != now.messages:
            if now.journal:
                raise UsageError(
                    f"messages can be edited only at a turn's input or end. {_EDIT_A_CALL}"
                )
            history = edited_history(adapter.passages(now.history), messages, adapter.items_for)
            now = replace(now, history=history, messages=self._shown(history), output=None)
        stored = context.encode()
        return now if stored == now.context else now.with_context(stored, context.shown())

    def _shown(self, history: list[Json]) -> list[Json]:
        return self._conversions.show(history, self._adapter.passages)

    def _new_context(self) -> SharedContext:
        return self._live or self._adapter.new_context(self._given)

    def _context_at(self, snapshot: TurnSnapshot | None) -> SharedContext:
        context = self._new_context()
        if snapshot or self._live:
            context.restore(snapshot.context if snapshot else {})
        return context

    # Steps.

    def _step(self) -> bool:
        now = self._now
        if now.is_done:
            return self._report("step", now, StepNews())
        is_new = self._turn is None
        turn = self._turn or self._caught_up()
        self._before_call = None
        try:
            # If the code no longer asks, the debugger must get the chance to stop before the tool.
            if not (is_new and now.waiting and self._pause(turn) is None):
                self._advance(turn)
            if turn.error is None:
                return self._report_step(turn)
        except Unstorable as error:
            turn.error = error
        return self._report_failure(turn)

    def _caught_up(self) -> Turn:
        now = self._now
        try:
            context = self._new_context()
            turn = self._turn = Turn(now, context, self._conversions, self._host)
            turn.start(self._adapter.run)
            if isinstance(turn.error, CannotContinue):
                raise turn.error
            if not turn.error and (lost := now.answers.keys() - self._interrupts(turn).keys()):
                raise UsageError(
                    f"the turn no longer asks about {listing(now.waiting[k]['tool'] for k in lost)}"
                    ", so the answer would be lost. Change the code back, or replay the decision"
                )
        except UsageError as error:
            self._close_turn()
            raise CannotContinue(error.message) from None
        return turn

    def _advance(self, turn: Turn) -> None:
        """Hands over the stored answers if they are enough, and makes the call that is then due."""
        if pause := self._pause(turn):
            given, ask = self._now.answers, turn.progress.interrupt_for
            ids = {each.call_id: ask(each).id for each in pause.questions}
            answers = {call_id: given[key] for call_id, key in ids.items() if key in given}
            if not answers or (pause.needs_all and len(answers) < len(ids)):
                return
            turn.answer(answers)
        if turn.due and not self._pause(turn):
            if turn.hooks.recent:
                self._before_call = replace(self._captured(turn), waiting={})
            turn.run_due()

    def _report_step(self, turn: Turn) -> bool:
        if turn.end:
            return self._report_end(turn, turn.end)
        if pause := self._pause(turn):
            for question in pause.questions:
                turn.progress.note_question(question)
        asked, snapshot, due = self._interrupts(turn), self._captured(turn), turn.due
        assert due
        unanswered = tuple(each for key, each in asked.items() if key not in snapshot.answers)
        snapshot = replace(
            snapshot,
            waiting={key: {"tool": each.node} for key, each in asked.items()},
            next=list(dict.fromkeys(each.path for each in asked.values())) or [due.path],
            next_tools=[due.step.name] if isinstance(due.step, ToolStep) else [],
        )
        news, turn.progress.news = turn.progress.news, StepNews()
        turn.hooks.note_checkpoint()
        return self._report("interrupt" if asked else "step", snapshot, news, unanswered)

    def _report_end(self, turn: Turn, end: TurnEnd) -> bool:
        context, news = turn.shared.encode(), turn.progress.news
        snapshot = replace(
            self._now,
            history=end.history,
            first_context=context,
            context=context,
            shown_context=turn.shared.shown(),
            journal=[],
            hooks={},
            waiting={},
            answers={},
            next=[],
            next_tools=[],
            is_done=True,
            agent=end.agent,
            messages=self._shown(end.history),
            inner_messages={},
            output=plain(end.output),
        )
        news.edges.append(Edge(turn.progress.agent, END))
        self._close_turn()
        self._conversions.end_turn()
        return self._report("step", snapshot, news)

    def _report_failure(self, turn: Turn) -> bool:
        """Reports a failure. The snapshot keeps the finished tools and hooks for the retry."""
        error, visit = turn.error, turn.last_visit
        assert error
        node = turn.progress.agent
        if visit and isinstance(visit.outcome, BaseException) and _led_to(visit.outcome, error):
            node, error = visit.path, visit.outcome
        snapshot, finished = self._after_finished_tool(turn), turn.progress.news.finished
        if snapshot is None:
            snapshot, finished = self._before_call or self._now, []
        # The hooks' writes are settled together, so the retry skips all of this step's or none.
        keeps_hooks = bool(turn.hooks.recent) and turn.hooks.recent <= snapshot.hooks.keys()
        if not keeps_hooks and snapshot is self._before_call:
            snapshot = self._now
        self._close_turn()
        if isinstance(error, Abandoned):
            raise error
        self._snapshot = snapshot = replace(snapshot, next=[node], next_tools=[])
        report = StepReport(
            "failure",
            "failed",
            tuple(finished),
            (node,),
            failure=failure_of(error, node),
            kept=("",) if keeps_hooks else (),
        )
        self._host.checkpoint(report, snapshot.values(self._adapter.context_key))
        return False

    def _after_finished_tool(self, turn: Turn) -> TurnSnapshot | None:
        """Returns the snapshot after the last tool that has returned in a failed step, if any."""
        now, entries = self._now, turn.journal.entries
        returned = (
            n for n, e in enumerate(entries, 1) if "returned" in e and e["call"][0] == "tool"
        )
        if (kept := max(returned, default=0)) <= len(now.journal):
            return None
        if isinstance(turn.error, Unstorable):
            return replace(now, journal=entries[:kept], waiting={}, answers={})
        snapshot = replace(self._captured(turn), journal=entries[:kept], waiting={})
        is_whole = kept == len(entries) and turn.hooks.have_all_returned()
        return snapshot if is_whole else snapshot.without_last_hooks()

    def _captured(self, turn: Turn) -> TurnSnapshot:
        now, messages = self._now, turn.progress.messages()
        has_moved = len(turn.journal.entries) > len(now.journal)
        return replace(
            now,
            journal=list(turn.journal.entries),
            hooks=dict(turn.journal.hooks),
            answers={} if has_moved else now.answers,
            agent=turn.progress.agent,
            context=turn.shared.encode(),
            shown_context=turn.shared.shown(),
            messages=messages.pop(""),
            inner_messages=messages,
        )

    def _report(
        self, kind: Kind, snapshot: TurnSnapshot, news: StepNews, asked: tuple[Interrupt, ...] = ()
    ) -> bool:
        """Reports a checkpoint. Returns True if the move continues."""
        status: Status = "stopped"
        if snapshot.is_done:
            status = "done"
        elif asked:
            status = "paused"
        report = StepReport(
            kind,
            status,
            finished=tuple(news.finished),
            next=tuple(snapshot.next),
            next_tools=tuple(snapshot.next_tools),
            edges=tuple(dict.fromkeys(news.edges)),
            interrupts=asked,
        )
        self._snapshot = snapshot
        self._host.checkpoint(report, snapshot.values(self._adapter.context_key), news.restarting)
        return status == "stopped"

    @staticmethod
    def _pause(turn: Turn) -> Pause | None:
        due = turn.due
        return due.step if due and isinstance(due.step, Pause) else None

    def _interrupts(self, turn: Turn) -> dict[str, Interrupt]:
        pause = self._pause(turn)
        asked = map(turn.progress.interrupt_for, pause.questions if pause else ())
        return {each.id: each for each in asked}

    def _close_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.close()


def _led_to(cause: BaseException, error: BaseException | None) -> bool:
    """Returns True if `error` is `cause`, or a framework's wrapper around it."""
    while error and error is not cause:
        error = error.__cause__
    return error is cause
