"""A file's own imports decide under which name it is imported."""

import pytest

from tests.loading.conftest import MAKE


async def test_a_docstring_is_not_read_as_an_import(project, said):
    project.write("app/flow.py", f'"""Counts\nfrom ...ten down."""\n{MAKE}graph = saying(__name__)')
    assert await said("app/flow.py") == "flow"


async def test_a_relative_import_is_found_in_utf_8_with_a_mark_and_no_space(project, said):
    project.write("app/words.py", "WORD = 'found'")
    project.write("app/flow.py", f"\ufefffrom.words import WORD\n{MAKE}graph = saying(WORD)")
    assert await said("app/flow.py") == "found"


@pytest.mark.parametrize("source", [b"x = 1\ny = (", b"x = 1\ny = '\xe9'"])
def test_a_syntax_error_names_the_file_and_the_line(project, source):
    (project.folder / "flow.py").write_bytes(source)
    *traceback, message = project.run("run", "flow.py", status=2).err.splitlines()
    assert not any("ast.py" in line or "importing.py" in line for line in traceback)
    assert "flow.py" in message and "syntax error on line 2" in message
