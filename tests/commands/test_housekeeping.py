"""Where runs are kept, and naming, finding and deleting them."""

import os
import shutil

from tests.support.graphs import chain


def test_the_nearest_database_is_found_and_is_private(project):
    project.run("run", "approval", status=3)
    below = project.write("a/b/file", "").parent
    assert project.report("show", "last", cwd=below)["branch"] == "1.1"
    assert project.report("runs", env=os.environ | {"GRAPHDEBUG_DB": "other.db"}) == []
    assert not (project.folder / "other.db").exists()
    assert project.database.stat().st_mode & 0o777 == 0o600
    assert project.database.with_name(".gitignore").read_text() == "*\n"


def test_a_copied_project_resumes_with_its_own_code(project):
    project.write("old/flow.py", chain(gate="interrupt('?')", where="return {'value': __file__}"))
    old, new = project.folder / "old", project.folder / "new"
    project.run("run", "flow.py", cwd=old, status=3)
    shutil.copytree(old, new)
    report = project.report("resume", "last", "--answer", "yes", cwd=new, status=0)
    assert report["state"]["value"] == str(new / "flow.py")


def test_rm_gives_the_space_back_and_leaves_other_runs_whole(project):
    project.write("flow.py", chain(big="return {'value': os.urandom(2**20).hex()}"))
    project.run("run", "flow.py", status=0)
    project.run("run", "approval", status=3)
    project.run("name", "2", "keep me", status=0)
    kept, size = project.report("show", "keep me"), project.database.stat().st_size
    assert [run["run"] for run in project.report("runs", "KEEP", "paused")] == [2]
    project.run("rm", 1, status=0)
    assert project.database.stat().st_size < size - 2**21 + 2**16
    assert project.report("show", "last") == kept


def test_rm_asks_on_a_terminal(project, terminal):
    project.run("run", "approval", status=3)
    terminal.start("rm", "1")
    terminal.see("Delete run 1 (approval, 1 branch)?")
    terminal.do("Enter", "Kept run 1")
    assert len(project.report("runs")) == 1
