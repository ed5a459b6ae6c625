"""An exported test keeps passing while the code does the same, and stays small."""

import shutil

import pytest

from tests.export.test_exported_files import lint, run_tests_of
from tests.lasting import graphs


@pytest.fixture
def chat(project, mock_model, open_controller):
    async def chat(turns):
        project.write("flow.py", graphs.CHAT)
        mock_model.respond = lambda request: f"Answer {len(request['messages'])}. " + "so on " * 30
        controller = await open_controller("flow.py")
        for turn in range(turns):
            await controller.start({"messages": [{"role": "user", "content": f"Ask {turn}."}]})
            await controller.run()
        return controller

    return chat


@pytest.mark.long
def test_it_passes_on_another_day_and_still_sees_a_changed_prompt(
    project, mock_model, tool, monkeypatch
):
    project.write("flow.py", graphs.DATED_CHAT)
    monkeypatch.setenv("TZ", "Etc/GMT+12")
    project.run("run", "flow.py", "--input", "hi", status=0)
    said = project.run("export", "1", "--output", "test_flow.py", status=0).out
    assert "-m pytest test_flow.py\n" in said
    monkeypatch.setenv("TZ", "Etc/GMT-14")
    assert "1 passed" in tool("pytest")
    project.write("flow.py", graphs.DATED_CHAT.replace("30 days", "14 days"))
    assert "[-30-]{+14+} days" in tool("pytest", status=1)


@pytest.mark.wide
@pytest.mark.long
@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (graphs.FAN_OUT, "def gate", "draft, finish = finish, draft\n    def gate"),
        (graphs.TASKS, "for future in", "order().result()\n        for future in"),
    ],
    ids=["subgraphs", "tasks"],
)
def test_parallel_work_may_finish_in_any_order(source, old, new, project):
    project.write("flow.py", source)
    project.run("run", "flow.py", "--input", "{}", "--answer", "yes", status=0)
    project.run("replay", "1.1", "--step", 0, "--answer", "yes", status=0)
    assert project.report("diff", "1.1", "1.2")["same_path"]
    project.run("export", "1.1", "--output", "test_flow.py", status=0)
    for _ in range(2):
        run_tests_of(project.folder / "test_flow.py")
    project.write(
        "flow.py", source.replace(old, new).replace('START, "draft"', "START, draft.__name__")
    )
    with pytest.raises(AssertionError, match="left the expected path"):
        run_tests_of(project.folder / "test_flow.py")


@pytest.mark.long
def test_the_steady_part_of_a_text_is_pinned_in_any_folder(project, tool, monkeypatch):
    first = project.write("first/flow.py", graphs.RECEIPT).parent
    monkeypatch.setenv("TZ", "Etc/GMT+12")
    project.run("explore", "flow.py", "--input", "{}", status=0, cwd=first)
    report = project.report("export", "1", "--output", "test_flow.py", status=0, cwd=first)
    assert "test_yes can't tell 1.1 from 1.2" in report["warnings"][0]
    text = (first / "test_flow.py").read_text()
    assert '"Paid 40 on ",' in text and '. Thanks"' in text
    assert str(project.folder) not in text
    lint(tool, "first/test_flow.py")

    second = shutil.move(first, project.folder / "second")
    monkeypatch.setenv("TZ", "Etc/GMT-14")
    assert len(run_tests_of(second / "test_flow.py")) == 2
    project.write("second/flow.py", graphs.RECEIPT.replace("Paid 40", "Paid 45"))
    with pytest.raises(AssertionError, match='expected "Paid 40 on …, as payment'):
        run_tests_of(second / "test_flow.py")


@pytest.mark.wide
async def test_each_turn_states_what_it_added(chat, export, project, tool):
    await chat(30)
    exported = await export("1")
    text, recordings = exported.file.read_text(), exported.recordings.read_text()
    assert text.count("Answer 2. ") == 1 and len(text.splitlines()) < 30 * 30
    assert recordings.count('"Ask 3."') == 1 and recordings.count("Answer 8. ") == 1
    run_tests_of(exported.file)
    lint(tool)
    rewriting = "Annotated[list[Message], lambda old, new: old[-50:] + new]"
    project.write(
        "flow.py", graphs.CHAT.replace("Annotated[list[Message], operator.add]", rewriting)
    )
    with pytest.raises(AssertionError):
        run_tests_of(exported.file)


@pytest.mark.long
async def test_a_test_can_start_from_a_stored_step(chat, export, project):
    controller = await chat(4)
    exported = await export("1", from_step=controller.head.checkpoint.step - 2)
    text = exported.file.read_text()
    assert "graph.run_from(" in text and "Ask 3." in text and "Ask 2." not in text
    run_tests_of(exported.file)
    refusal = project.refusal("export", "1.1", "--output", "test_b.py", "--from-step", 99)
    assert "it ends at step 7" in refusal
