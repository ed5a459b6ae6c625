import contextlib
import os
import runpy
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from graphdebug.debugger.options import import_group
from graphdebug.store.store import Store
from tests.support.commands import CASES, Project
from tests.support.controllers import controller_on
from tests.support.policies import options_with
from tests.support.tmux import Terminal

pytest_plugins = ["tests.support.model_fixtures"]
collect_ignore_glob = ["cases", "released/format_*"]

_OUTSIDE_SETTINGS = (
    "OPENAI_",
    "TRPC_AGENT_",
    "GRAPHDEBUG_DB",
    "GRAPHDEBUG_SECRET_",
    "LANGSMITH_",
    "GENKIT_",  # Its dev server and its telemetry are off unless these are set.
    "VIRTUAL_ENV",
)
# Most users have bytecode on, and a stale file of it must not survive a reload.
_OUTSIDE_SETTINGS += ("PYTHONDONTWRITEBYTECODE",)
# These keep the agent frameworks from uploading traces and from looking for new versions.
_QUIET_SWITCHES = (
    "OPENAI_AGENTS_DISABLE_TRACING",
    "PYDANTIC_AI_NO_BANNER",
    "PYDANTIC_AI_NO_VERSION_CHECK",
)


def pytest_configure():
    # A background job ignores these, and the commands that tests start would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    # As on the screen, a test's workers are forked from one that has imported the libraries.
    import_group.set(1)


def pytest_xdist_auto_num_workers():
    """Many tests wait for a process or a screen, so one more than the cores keeps them busy."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the long cases of a `sampled` test as wide, apart from those that it names."""
    for item in items:
        sampled = item.get_closest_marker("sampled")
        is_left_out = sampled and not item.callspec.id.startswith(sampled.args)
        if is_left_out and item.get_closest_marker("long"):
            item.add_marker(pytest.mark.wide)


@pytest.fixture(autouse=True, scope="session")
def clean_environment(tmp_path_factory):
    """No test may reach a developer's own model, database or environment."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
        for name in list(os.environ):
            if name.startswith(_OUTSIDE_SETTINGS):
                patch.delenv(name)
        # A pytest that a test starts needs no plugin, and LangSmith's takes a second to import.
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        for name in _QUIET_SWITCHES:
            patch.setenv(name, "1")
        yield


@pytest.fixture
def project(tmp_path) -> Project:
    return Project(tmp_path)


@pytest.fixture
def terminal(project):
    if not shutil.which("tmux"):
        pytest.skip("a real terminal needs tmux")
    # A socket's path must be shorter than those that pytest makes.
    with tempfile.TemporaryDirectory() as folder:
        opened = Terminal(project.folder, Path(folder, "tmux"))
        yield opened
        opened.close()


@pytest.fixture
async def store(project):
    async with await Store.open(project.database) as opened:
        yield opened


@pytest.fixture
async def open_controller(project, store):
    """Opens controllers on a target or on a stored branch, and closes them after the test.

    Most graphs here write a file to show what ran, so by default a re-run has `--yes`.
    """
    async with contextlib.AsyncExitStack() as stack:

        async def opener(what, options=None, listener=None, **overrides):
            options = options or options_with(yes=True)
            return await stack.enter_async_context(
                controller_on(store, what, options, listener, folder=project.folder, **overrides)
            )

        yield opener


@pytest.fixture
def case(project):
    """Copies one of the programs in `cases/faults` into the project, and returns its name."""

    def case(name: str) -> str:
        shutil.copy(CASES / "faults" / name, project.folder)
        return name

    return case


@pytest.fixture
def scripted(project, monkeypatch):
    """The model that follows a plan in its prompt, and a small web service."""
    start = runpy.run_path(str(CASES / "faults" / "mock.py"))["start"]
    server, variables = start(str(project.folder / "requests.jsonl"))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    yield server
    server.shutdown()
