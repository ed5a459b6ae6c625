"""Workers share one import of the libraries, and each still behaves as a new process would."""

import os
import signal
import subprocess
import sys

import pytest

from graphdebug.testing import GraphUnderTest
from tests.support.graphs import chain, marks, wait_until
from tests.support.processes import is_running

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

_LIBRARY = "import os\nimporter = os.getpid()\n"
_ONE_TEST = """
    from graphdebug.testing import GraphUnderTest

    def test_it():
        with GraphUnderTest("flow.py", __file__).run({}, dry_run=False):
            pass
"""


@pytest.fixture
def library(project, monkeypatch):
    """Installs a library, whose `importer` is the process that has imported it."""
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site-packages"))

    def install(text="", name="library"):
        project.write(f"site-packages/{name}.py", _LIBRARY + text)

    install()
    return install


@pytest.fixture
def value(project, library):
    """Returns an expression's value in a new worker, whose module starts with `head`."""

    def run(head, expression):
        project.write("flow.py", f"{head}\n{chain(look=f'return dict(value={expression})')}")
        with GraphUnderTest("flow.py", project.folder / "test_it.py").run({}) as done:
            return done.state["value"]

    return run


def test_an_exported_test_sees_no_global_thread_or_patch_of_another(project, library):
    leaves = """
        import json, threading
        found = [SEEN[:], hasattr(library, "patch"), hasattr(json, "patch"), os.getenv("LEFT")]
        found.append("left" in [each.name for each in threading.enumerate()])
        SEEN.append(1)
        library.patch = json.patch = os.environ["LEFT"] = "yes"
        threading.Thread(target=time.sleep, args=[60], name="left", daemon=True).start()
        print("imported by", library.importer)
        return {"value": found}
    """
    project.write("flow.py", "import library\nSEEN = []\n" + chain(leave=leaves))
    for number in "123":
        state = project.report("run", "flow.py", "--input", f'{{"n": {number}}}')["state"]
        assert state["value"] == [[], False, False, None, False]
    project.run("export", "1", "2", "3", "-o", "test_flow.py", status=0)
    assert "False" in (project.folder / "test_flow.py").read_text()
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-s"], cwd=project.folder, capture_output=True, text=True
    )
    assert "3 passed" in done.stdout
    importers = [line.split()[-1] for line in done.stdout.splitlines() if "imported by" in line]
    assert len(importers) == 3 and len(set(importers)) == 1


def test_an_edit_keeps_the_libraries(project, value):
    project.write("helper.py", "import logging\nlog = logging.getLogger()\nimport library\nN = 1")
    first = value("import helper", "[helper.library.importer, helper.N]")
    project.write("helper.py", "import json, logging\nN = 2\nimport library")
    assert value("import helper", "[helper.library.importer, helper.N]") == [first[0], 2]


@pytest.mark.parametrize(
    "sets",
    [
        "import os\nos.environ['MODE'] = {!r}",
        "from dotenv import load_dotenv\nNAME = {!r}\nload_dotenv(NAME + '.env')",
        "import os\ndef set_up(): os.environ['MODE'] = {!r}\n_ = set_up()",
    ],
)
def test_a_library_sees_the_variables_of_its_own_line(project, library, value, sets):
    library("mode = os.getenv('MODE')")
    for mode in ("one", "two"):
        project.write(f"{mode}.env", f"MODE={mode}")
        head = f"import os\nBEFORE = os.getenv('MODE')\n{sets.format(mode)}\nimport library"
        assert value(head, "[BEFORE, library.mode]") == [None, mode]
    assert value(f"import library\n{sets.format('one')}", "library.mode") is None


def test_a_library_sees_a_changed_variable_of_the_test(library, value, monkeypatch):
    library("mode = os.getenv('MODE')")
    for mode in ("one", "two"):
        monkeypatch.setenv("MODE", mode)
        assert value("import library", "library.mode") == mode


def test_a_patch_and_an_import_keep_their_order(library, value):
    library("import json\nseen = getattr(json, 'mark', None)\njson.dumps = str")
    assert value("import json\njson.mark = 1\nimport library", "library.seen") == 1
    assert value("from json import dumps\nimport library", "dumps is str") is False


def test_a_removed_import_is_gone(value):
    assert value("import library", "'library' in sys.modules")
    assert not value("", "'library' in sys.modules")


def test_a_changed_installed_or_hidden_library_is_imported_again(project, library, value):
    looks = "try: import extra\nexcept ImportError: extra = None\n"
    for version in ("1", "22"):
        library(f"{looks}version = {version!r}")
        assert value("import library", "[library.version, library.extra]") == [version, None]
    library(name="extra")
    assert value("import library", "bool(library.extra)")
    project.write("extra.py", "import os\nworker = os.getpid()")
    for _ in range(2):
        assert value("import library", "library.extra.worker == os.getpid()")


@pytest.mark.parametrize(
    "text",
    [
        "import threading, time\nthreading.Thread(target=time.sleep, args=[60], daemon=1).start()",
        "import socket\nheld = socket.socket()",
        "import mmap\nheld = mmap.mmap(-1, 10)",
    ],
)
def test_what_a_fork_would_lose_or_share_gets_a_process_of_its_own(library, value, text):
    library(text)
    for _ in range(2):
        assert value("import library", "library.importer == os.getpid()")


def test_an_import_that_writes_does_so_once_for_each_worker(project, library, value):
    library("with open('imports', 'a') as file: print(importer, file=file)")
    workers = [value("import library", "os.getpid()") for _ in range(2)]
    assert marks(project.folder / "imports") == workers


def test_random_numbers_repeat_only_with_a_seed(library, value):
    library("import random\nfree, seeded = random.Random(), random.Random(1)\nrandom.seed(2)")
    draws = "[library.importer, *(x.random() for x in (library.seeded, _inst, library.free))]"
    one, other = (value("import library\nfrom random import _inst", draws) for _ in range(2))
    assert one[:3] == other[:3] and one[3] != other[3]


def test_each_worker_shows_once_what_an_import_prints(library, value, capsys):
    library(
        "import warnings\nprint('printed')\nos.write(2, b'written\\n')\n"
        "def __getattr__(name):\n"
        "    if name != 'old': raise AttributeError(name)\n"
        "    warnings.warn('renamed', stacklevel=2)"
    )
    for _ in range(2):
        assert value("from library import importer, old", "importer != os.getpid()")
        shown = capsys.readouterr().out
        assert [shown.count(word) for word in ("printed", "written", "renamed")] == [1, 1, 1]


def test_a_failing_import_has_its_own_error_and_can_be_fixed(library, value):
    library("raise ValueError('no licence')")
    with pytest.raises(AssertionError, match=r"flow\.py failed while it was loaded.*no licence"):
        value("import library", "1")
    library()
    assert value("import library", "1") == 1


@pytest.mark.parametrize(
    ("ending", "said"),
    [("os._exit(7)", "exited with status 7"), ("os.kill(os.getpid(), 15)", "killed by SIGTERM")],
)
def test_a_forked_worker_has_its_own_exit_status(value, ending, said):
    with pytest.raises(AssertionError, match=said):
        value("import library", ending)


def test_a_forked_worker_ends_as_a_program_does(project, library):
    ends = "import atexit\nleft = open('left', 'w')\natexit.register(left.write, 'at exit')\n"
    project.write("flow.py", ends + chain(one="pass"))
    with GraphUnderTest("flow.py", project.folder / "test_it.py").run({}, dry_run=False):
        pass
    assert (project.folder / "left").read_text() == "at exit"


def test_a_script_asks_through_a_library_that_was_imported_early(project, library):
    library("import sys\nread = sys.stdin.readline")
    project.write("chat.py", "import library\nprint('Name?')\nprint('Hi', library.read())")
    for name in ("Ada", "Bo"):
        with GraphUnderTest("chat.py", project.folder / "test_it.py", script=[]).run() as run:
            run.answer(name)
            assert f"Hi {name}" in str(run.state)


@pytest.mark.parametrize("ending", ["exit", "killed in a step", "killed in an import"])
def test_no_process_outlives_pytest(project, library, ending):
    mark = "print(os.getpid(), os.getppid(), file=open('.cache/pids', 'w'), flush=True)"
    waits = f"{mark}\nimport time\ntime.sleep({0 if ending == 'exit' else 600})"
    library(waits if ending.endswith("import") else "")
    project.write("flow.py", "import library\n" + chain(wait=waits))
    project.write("test_flow.py", _ONE_TEST)
    cache = project.write(".cache/pids", "").parent  # A template may write to a cache.
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", "-q"],
        cwd=project.folder,
        env=os.environ | {"XDG_CACHE_HOME": str(cache)},
    ) as tests:
        pids = wait_until(lambda: marks(cache / "pids"))
        if ending != "exit":
            tests.send_signal(signal.SIGKILL)
    if ending == "exit":
        assert tests.returncode == 0 and not any(map(is_running, pids))
    wait_until(lambda: not any(map(is_running, pids)))
