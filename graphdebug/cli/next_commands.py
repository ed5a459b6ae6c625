"""The commands that output suggests. Each can be pasted as it is, and acts on the same run."""

import argparse
import os
import shlex

from graphdebug.core.errors import UsageError
from graphdebug.store.location import database_path, default_database_path

_RUNS_THE_GRAPH = ("run", "resume", "replay", "open")


class NextCommands:
    def __init__(self, arguments: argparse.Namespace) -> None:
        """`arguments` are those of the running command."""
        self._arguments = arguments

    def command(self, name: str, *words: object, without: str = "") -> str:
        """Returns a quoted command line, with the given options that a run does not remember.

        `without` names an option to leave out, such as `offline`.
        """
        given = {key: value for key, value in vars(self._arguments).items() if key != without}
        options = []
        # GRAPHDEBUG_DB may have been set for this one command only.
        database = os.path.abspath(database_path(given.get("db")))
        if given.get("db") or database != str(default_database_path()):
            options += ["--db", database]
        if name in _RUNS_THE_GRAPH:
            options += [f"--{flag}" for flag in ("live", "offline", "stream") if given.get(flag)]
        is_dry = given.get("dry_run") or given.get("pretend")
        if name in _RUNS_THE_GRAPH and is_dry and without != "dry_run":
            if given.get("dry_run"):
                options.append("--dry-run")
            if given.get("pretend"):
                options.append("--pretend")
            options += [f"--allow={each}" for each in given["allow"]]
        # The options follow the first word, so that a placeholder such as V stays at the end.
        texts = list(map(str, words))
        return shlex.join(["graphdebug", name, *texts[:1], *options, *texts[1:]])

    def explain(self, error: UsageError) -> str:
        """Returns the error's message, followed by the way out that its code stands for."""
        way_out = self._way_out(error)
        return f"{error.message}. {way_out}" if way_out else error.message

    def edit_at(self, ref: object, step: int) -> str:
        return (
            f"Edit the state with: {self.command('replay', ref, '--step', step, '--set', 'PATH=V')}"
        )

    def _way_out(self, error: UsageError) -> str:
        ref = error.ref
        match error.code:
            case "no_such_run":
                return f"See: {self.command('runs')}"
            case "no_runs":
                return f"Start one: {self.command('run', 'approval')}"
            case "input_does_not_fit":
                return "Give them with --input"
            case "turn_unfinished":
                return f"Finish it first: {self.command('resume', ref)}"
            case "turn_finished":
                replay = self.command("replay", ref, "--decision", "N", "--answer", "V")
                return f"To change a decision: {replay}"
            case "running":
                return f"Wait for it, or stop it. See how far it is: {self.command('show', ref)}"
            case "tip_has_moved":
                return f"See what has happened: {self.command('show', ref)}"
            case "needs_edit":
                return self.edit_at(ref, error.step)
            case "past_differs":
                replay = self.command("replay", ref, "--step", error.step)
                return f"Run it on from before that: {replay}"
            case "question_skipped":
                return f"To run the rest with no answer: {self.command('resume', ref)}"
        return ""
