"""Records a subprocess's arguments, input, output and status."""

import contextlib
import functools
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextvars import ContextVar
from types import MethodType, ModuleType
from typing import Any

from graphdebug.core.boundary import TOO_LARGE, Io, content_bytes, content_json
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.secrets import is_distinctive, names_credential
from graphdebug.core.values import Json
from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.effects import is_housekeeping
from graphdebug.worker.watching.kernel import kernel
from graphdebug.worker.watching.mcp import is_mcp_client_running
from graphdebug.worker.watching.open_calls import pending_here
from graphdebug.worker.watching.sections import Section, open_section

# Whole commands that only look at their surroundings. No shell syntax can match.
_READ_ONLY_COMMAND = re.compile(
    r"""(\S*/)?(
    (uname|whoami|id|arch|nproc|lscpu|sw_vers|lsb_release|getconf|which|pwd|ls|cat|head|wc|grep)ARGS
    |hostname|nvidia-smi(\ -L|\ --(query|format)\S*)*|ldconfig\ -p|sysctl\ -n\ [\w.]+
    |(git|python[\d.]*|pip|uv|node|npm|gcc|docker|ffmpeg|pandoc)\ (--?version|version|-V)
    |git(\ -C\ [\w./-]+|\ --no-pager)*\ (
        (rev-parse|rev-list|describe|status|log|show|diff|ls-files)ARGS
        |(config\ --get|remote\ get-url)ARGS
        |branch\ --show-current|remote\ -v|symbolic-ref(\ --short|\ -q)*\ HEAD)
    )""".replace("ARGS", r"(\ (?!--output)[\w./:=%@^~,+*-]+)*"),
    re.VERBOSE,
)
# A real process gives the recorded output, so that its pipes and its status work as they do.
_PLAYER_SCRIPT = (
    '[ "$4" ] && /bin/cat >/dev/null; /bin/cat "$1"; /bin/cat "$2" >&2; /bin/rm "$1" "$2"; exit $3'
)
_EMPTY = {"status": 0}
_SECRET_STORES = ("op", "pass", "vault", "security", "secret-tool")

_given_input = ContextVar[Any]("graphdebug_input", default=None)


class Processes:
    """Watches `subprocess`, `os.system` and asyncio's subprocesses."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary

    def watch(self) -> None:
        popen: Any = subprocess.Popen
        start, wait, run = popen.__init__, popen.wait, subprocess.run

        @functools.wraps(start)
        def start_watched(process: Any, args: Any, *arguments: Any, **options: Any) -> None:
            if arguments or open_section():
                start(process, args, *arguments, **options)
            else:
                self._start(functools.partial(start, process), process, args, options)

        @functools.wraps(run)
        def run_with_input(*arguments: Any, **options: Any) -> Any:
            token = _given_input.set(options.get("input"))
            try:
                return run(*arguments, **options)
            finally:
                _given_input.reset(token)

        def noting_end(method: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(method)
            def watched(process: Any, *arguments: Any, **options: Any) -> Any:
                result = method(process, *arguments, **options)
                self._note_end(process, process.returncode, result)
                return result

            return watched

        popen.__init__, vars(subprocess)["run"] = start_watched, run_with_input
        popen.communicate, popen.wait = noting_end(popen.communicate), noting_end(wait)
        vars(os)["system"] = MethodType(self._system, os.system)
        when_imported("asyncio.subprocess", self._watch_asyncio)

    def _watch_asyncio(self, library: ModuleType) -> None:
        def noting_end(method: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(method)
            async def watched(process: Any, *arguments: Any, **options: Any) -> Any:
                popen = process._transport.get_extra_info("subprocess")
                result = await method(process, *arguments, **options)
                self._note_end(popen, process.returncode, result)
                return result

            return watched

        kind = library.Process
        kind.communicate, kind.wait = noting_end(kind.communicate), noting_end(kind.wait)

    def _system(self, system: Callable[[Any], int], command: Any) -> int:
        call = self._boundary.begin(self._call_for(command))
        if call.is_served:
            return int(call.response["status"]) << 8
        with Section("process"), kernel.passing_thread():
            status = system(command)
        self._finish(call, os.waitstatus_to_exitcode(status), (None, None))
        return status

    def _start(self, start: Any, process: Any, args: Any, options: dict[str, Any]) -> None:
        call = self._call_for(args, options.get("cwd"))
        given = _given_input.get()
        if given is not None:
            call.request["input"] = content_json(_as_bytes(given, options.get("encoding")))
        if is_housekeeping() or is_mcp_client_running():
            call.name = ""  # It is no call of the program's.
        elif _is_recordable(call, options, has_input=given is not None):
            self._boundary.begin(call)
        else:
            self._boundary.pass_unrecorded(call)
        if call.is_served:
            options |= {"shell": False, "executable": None, "cwd": None, "preexec_fn": None}
        try:
            with Section("process"), kernel.passing_thread():
                start(_player_of(call.response, given) if call.is_served else args, **options)
        except Exception:
            self._boundary.leave_out(call, "it did not start")
            raise
        process.args = args
        is_unrecorded_write = call.name and call.writes and not call.id
        if process.stdin and not is_unrecorded_write:
            harmless.add_understood(f"pipe:[{os.fstat(process.stdin.fileno()).st_ino}]")
        if call.id and not call.is_served:
            process.graphdebug_call = call
            unread = functools.partial(self._boundary.leave_out, call, "it was not read whole")
            pending_here().reads[call] = unread

    def _call_for(self, args: Any, folder: Any = None) -> Io:
        is_line = isinstance(args, str | bytes | os.PathLike)
        command: Json = os.fsdecode(args) if is_line else [os.fsdecode(word) for word in args]
        line = command if is_line else " ".join(command)
        request = {"command": command} | ({"folder": os.fsdecode(folder)} if folder else {})
        name = os.path.basename(line.strip().partition(" ")[0])
        for option, value in re.findall(r"--([\w-]+)[= ](\S+)", line):
            self._boundary.conceal_in({option: value})
        return Io(
            "process", name, request, writes=not _READ_ONLY_COMMAND.fullmatch(line), empty=_EMPTY
        )

    def _note_end(self, process: Any, status: int, result: Any) -> None:
        """Records a process's end. `result` is what `communicate` or `wait` has returned."""
        if not (call := getattr(process, "graphdebug_call", None)):
            return
        if isinstance(result, tuple):
            outputs = (out if out is None else _as_bytes(out, process.encoding) for out in result)
            self._finish(call, status, tuple(outputs))
        elif not (process.stdout or process.stderr):
            self._finish(call, status, (None, None))

    def _finish(self, call: Io, status: int, outputs: tuple[bytes | None, ...]) -> None:
        size = sum(len(each or b"") for each in outputs)
        if status < 0:
            self._boundary.leave_out(call, "a signal ended it")
            return
        if size > MAX_IO_BYTES:
            self._boundary.leave_out(call, TOO_LARGE, is_news=True)
            return
        named = zip(("stdout", "stderr"), outputs, strict=True)
        response = {"status": status} | {name: content_json(data) for name, data in named if data}
        if isinstance(output := response.get("stdout"), str):
            self._conceal_in_output(call, output.strip())
        self._boundary.finish(call, response, size)

    def _conceal_in_output(self, call: Io, output: str) -> None:
        """Conceals what a command such as `gh auth token` or `op read` prints."""
        with contextlib.suppress(ValueError, RecursionError):
            self._boundary.conceal_in(json.loads(output))
            return
        fetches = call.name in _SECRET_STORES or any(map(names_credential, call.effect[1].split()))
        if fetches and len(output.split()) == 1 and is_distinctive(output):
            self._boundary.sink.conceal(output)


def _is_recordable(call: Io, options: dict[str, Any], *, has_input: bool) -> bool:
    """Returns False if some of its input or its output goes where it can't be seen."""
    unseen = options.get("stdin") not in (None, subprocess.DEVNULL) and not has_input
    # PIPE, STDOUT and DEVNULL are negative, and 1 and 2 are the terminal's.
    targets = (options.get("stdout"), options.get("stderr"))
    numbers = (each if isinstance(each, int) else each.fileno() for each in targets if each)
    line = call.effect[1]
    uses_temporary = any(word in line for word in list(harmless.temporary))
    return not (unseen or uses_temporary or any(number > 2 for number in numbers))


def _player_of(response: Json, given: Any) -> list[str]:
    """Returns the command of a shell that gives a recorded output and status."""
    paths = []
    for name in ("stdout", "stderr"):
        with tempfile.NamedTemporaryFile(delete=False) as file:
            file.write(content_bytes(response.get(name, "")) or b"")
        paths.append(file.name)
    status = str(int(response["status"]))
    return ["/bin/sh", "-c", _PLAYER_SCRIPT, "sh", *paths, status, "" if given is None else "input"]


def _as_bytes(data: Any, encoding: str | None) -> bytes:
    return data.encode(encoding or "utf-8", "replace") if isinstance(data, str) else bytes(data)
