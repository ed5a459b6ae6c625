"""A path means the same through a link, and a library is a library wherever it lies."""

import os
import subprocess
import sys

import pytest

from tests.support.graphs import chain


def test_the_standard_library_is_not_the_users_through_a_link(project):
    # Homebrew's sitecustomize does this.
    (link := project.folder / "opt").symlink_to(sys.base_prefix)
    project.write("site/sitecustomize.py", f"import sys; sys.base_prefix = {str(link)!r}")
    project.write("flow.py", chain(talk="import platform\nplatform.processor()"))
    homebrew = os.environ | {"PYTHONPATH": str(project.folder / "site")}
    assert project.report("run", "flow.py", "--dry-run", env=homebrew, status=0)["held"] is None


@pytest.mark.parametrize(
    ("folder", "record", "is_own"),
    [
        ("vendor", "tables/__init__.py,,", False),
        ("vendor", "__editable__.tables.pth,,", True),
        ("site-packages", "", False),
    ],
    ids=["installed", "editable", "linked"],
)
def test_a_package_on_the_path_is_a_library_if_it_was_installed(project, folder, record, is_own):
    project.write(f"{folder}/tables/__init__.py", "def split():\n    1 / 0")
    project.write(f"{folder}/tables-1.0.dist-info/RECORD", record)
    (link := project.folder / "path").symlink_to(folder)
    project.write("flow.py", chain(one="import tables\ntables.split()"))
    report = project.report("run", "flow.py", env=os.environ | {"PYTHONPATH": str(link)}, status=1)
    assert ("in split" in report["traceback"]) == is_own


@pytest.mark.long
def test_a_project_that_is_named_through_a_link(project):
    writes = "Path(__file__).with_name('ledger.txt').write_text('paid')"
    project.write("real/flow.py", chain(gate="interrupt('?')", pay=writes))
    real, link = project.folder / "real", project.folder / "link"
    link.symlink_to(real)
    database = link / ".graphdebug/runs.db"
    project.run("run", link / "flow.py", "--db", database, cwd=link, status=3)
    project.run("resume", 1, "--answer", "yes", cwd=real, status=0)
    project.run("export", 1, "--output", "test_flow.py", cwd=link, status=0)
    link.unlink()
    moved = real.rename(project.folder / "moved")
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=moved, check=True)
