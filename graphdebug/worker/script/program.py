"""Runs a script's file from its first line to its exit, as `python` would."""

import atexit
import contextlib
import logging
import threading
from importlib.machinery import SourceFileLoader
from types import ModuleType

from graphdebug.core.events import NoticeEvent
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading.loader import explained, sparing_the_collector
from graphdebug.worker.loading.main_module import MainModule
from graphdebug.worker.loading.versions import SourceTracker
from graphdebug.worker.watching.kernel import kernel


class _Imports(threading.local):
    is_in_library = False


class Program:
    def __init__(
        self, launch: Launch, location: GraphLocation, host: WorkerHost, sources: SourceTracker
    ) -> None:
        """Raises UsageError if the file does not compile."""
        assert launch.script
        self._host, self._imports = host, _Imports()
        try:
            self._main = MainModule(
                launch.script, location, sources, lambda text: host.emit(NoticeEvent("", text))
            )
        except Exception as error:
            raise explained(error, location) from None
        self.path, self.variables = self._main.path, vars(self._main.module)

    @property
    def is_importing_library(self) -> bool:
        """A library's import belongs to no step, as it does not for a graph."""
        return self._imports.is_in_library

    def run(self) -> BaseException | None:
        """Returns the exception that has ended the script, if one has."""
        self._watch_imports()
        self._skip_past_log_lines()
        try:
            self._main.run()
        except BaseException as error:
            return error
        finally:
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            if not self._host.guard.is_dry:  # It looks at every object.
                self._host.end.flush_files()
        return None

    def _skip_past_log_lines(self) -> None:
        emit = logging.FileHandler.emit

        def emit_unless_past(handler: logging.FileHandler, record: logging.LogRecord) -> None:
            if not (self._host.is_catching_up and "a" in handler.mode):
                emit(handler, record)

        logging.FileHandler.emit = emit_unless_past  # type: ignore[method-assign, assignment]

    def _watch_imports(self) -> None:
        run, imports = SourceFileLoader.exec_module, self._imports

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            was_in_library = imports.is_in_library
            imports.is_in_library = not is_users(loader.path)
            with contextlib.ExitStack() as stack:
                stack.callback(setattr, imports, "is_in_library", was_in_library)
                if imports.is_in_library and not was_in_library:
                    stack.enter_context(kernel.passing_thread())
                    if threading.current_thread() is threading.main_thread():
                        stack.enter_context(sparing_the_collector())
                run(loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]
