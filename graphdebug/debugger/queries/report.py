"""A branch as the JSON that `--json` prints."""

from graphdebug.core.chat import output_of
from graphdebug.core.checkpoints import Checkpoint, GraphWarning, Interrupt
from graphdebug.core.records import from_json
from graphdebug.core.references import resolve
from graphdebug.core.values import Json
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref


def output_at(loaded: LoadedCheckpoint) -> str | None:
    """Returns the graph's last reply, if its turn is over."""
    return output_of(loaded.state) if loaded.checkpoint.status == "done" else None


async def branch_report(
    history: History,
    branch: int,
    loaded: LoadedCheckpoint,
    model_calls: dict[str, int] | None = None,
) -> dict[str, Json]:
    """Returns the report of `branch` as it was at `loaded`."""
    checkpoint = loaded.checkpoint
    landmarks = await history.landmarks(branch, 0, checkpoint.step)
    warnings = dict.fromkeys(warning for each in landmarks for warning in each.warnings)
    warnings |= dict.fromkeys(from_json(GraphWarning, each) for each in totals_of(loaded).warnings)
    failure = checkpoint.failure
    return {
        "branch": str(Ref(history.run, branch)),
        "status": checkpoint.status,
        "step": checkpoint.step,
        "path": await history.path(branch, checkpoint.step),
        "next": list(checkpoint.next),
        "input": resolve([each.input for each in landmarks if each.kind == "input"][-1]),
        "state": loaded.state,
        "output": output_at(loaded),
        "interrupts": [await _asked(history, checkpoint, each) for each in checkpoint.interrupts],
        "decisions": [
            {"number": made.number, "node": made.interrupt.node, "answer": resolve(made.answer)}
            for made in (each.decision for each in landmarks)
            if made
        ],
        "model_calls": model_calls or {"live": 0, "recorded": 0},
        "tokens": totals_of(loaded).tokens,
        "code_versions": totals_of(loaded).versions,
        "warnings": [
            {"node": each.node, "file": each.file, "line": each.line, "message": each.message}
            for each in warnings
        ],
        "error": str(failure) if failure else None,
        "traceback": (failure and failure.traceback) or None,
    }


async def _asked(history: History, checkpoint: Checkpoint, interrupt: Interrupt) -> Json:
    form = await form_of(history, checkpoint, interrupt)
    inside = {"scope": list(interrupt.scope), "state": interrupt.state} if interrupt.scope else {}
    return {
        "id": interrupt.id,
        "node": interrupt.node,
        "payload": interrupt.payload,
        "form": {"source": form.source, "schema": form.schema},
        **inside,
    }
