"""Paths and values as people type them."""

import pytest

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import format_path, parse_path


@pytest.mark.parametrize("key", ["a.b", 'say "hi"', "C:\\files/x", "a=\n\x01é", ""])
def test_any_key_can_be_written_in_a_path(key):
    assert parse_path(format_path(("order", key, 0))) == (None, ("order", key, 0))


@pytest.mark.parametrize("text", [r'files["C:\data"]', r'a["\u12"]', 'a["\t"]', "a..b", ""])
def test_what_is_not_a_path_is_refused(text):
    with pytest.raises(UsageError, match="is not a path"):
        parse_path(text)


def test_a_file_in_an_unknown_user_s_home_is_refused(project):
    refusal = project.refusal("run", "approval", "--input", "@~no-such-user/input.json")
    assert "can't read ~no-such-user/input" in refusal
