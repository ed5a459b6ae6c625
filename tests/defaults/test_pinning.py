"""An exported test lets off what came from the clock, and nothing that only looks like it."""

import datetime
import re
import time

import pytest

from tests.export.test_exported_files import run_tests_of
from tests.support.graphs import chain


def exported(project, source):
    project.write("flow.py", source)
    project.run("run", "flow.py", "--input", "{}", status=0)
    project.run("export", 1, "--output", "test_flow.py", status=0)
    return (project.folder / "test_flow.py").read_text()


def look_alikes():
    now = datetime.datetime.now(datetime.UTC)
    tokyo = now + datetime.timedelta(hours=9)
    numbers = [int(f"{tokyo:%H%M}"), int(f"{now:%Y%m%d}"), int(time.time()), *range(995, 1005)]
    return numbers, [f"{now:%Y-%m-%d}", f"Due {now:%d %B %Y}", f"Meet at {now:%H:%M}"]


@pytest.mark.long
@pytest.mark.parametrize(
    "head", ["", "import time\nSTARTED = time.time()\n"], ids=["plain", "timed"]
)
def test_a_number_that_looks_like_a_time_is_pinned(project, head):
    numbers, _ = look_alikes()
    source = head + chain(
        price=f"return {{'value': {[*numbers, *map('Order {}'.format, numbers)]}}}"
    )
    assert not re.search("ANY|Like", exported(project, source))
    run_tests_of(project.folder / "test_flow.py")
    project.write("flow.py", source.replace(f"[{numbers[0]},", "[999999,"))
    with pytest.raises(AssertionError, match="999999"):
        run_tests_of(project.folder / "test_flow.py")


@pytest.mark.long
def test_so_is_one_that_is_worked_out_and_a_date_or_a_time_of_the_source(project):
    numbers, texts = look_alikes()
    worked_out = f"[number + 7 for number in {[number - 7 for number in numbers]}]"
    source = chain(price=f"return {{'value': [*{worked_out}, *{texts}]}}")
    assert not re.search("ANY|Like", exported(project, source))


@pytest.mark.long
def test_a_reading_of_the_clock_passes_on_another_day(project, monkeypatch):
    stamps = "[AT_IMPORT, int(time.strftime('%Y%m%d')), int(time.time()), 'paid']"
    head = "import time\nAT_IMPORT = int(time.strftime('%Y%m%d'))\n"
    monkeypatch.setenv("TZ", "Etc/GMT+12")
    exported(project, head + chain(stamp=f"return {{'value': {stamps}}}"))
    monkeypatch.setenv("TZ", "Etc/GMT-14")
    assert run_tests_of(project.folder / "test_flow.py")
