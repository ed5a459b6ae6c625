"""Each way of asking is a question, and the script gets what a terminal would give it."""

import pytest

from tests.scripts.conftest import answers, plainly

READS_STDIN = """
    import asyncio, sys, threading
    import click, typer
    from rich.prompt import Confirm, Prompt

    async def from_a_pipe():
        reader = asyncio.StreamReader()
        loop = asyncio.get_running_loop()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
        print("Piped? ", end="")
        return await reader.readline()

    def on_a_thread():
        got.append(input("On a thread? (yes/no) "))

    got = [input("Amount: "), input(), click.confirm("Click?"), typer.confirm("Typer?", True)]
    got.append(click.prompt("Colour", type=click.Choice(["red", "green"])))
    got += [Confirm.ask("Rich?"), Prompt.ask("Size", choices=["s", "m"])]
    print("Which line?")
    got.append(sys.stdin.readline())
    thread = threading.Thread(target=on_a_thread)
    thread.start()
    thread.join()
    got.append(asyncio.run(asyncio.to_thread(input, "(a)pprove or (r)eject? ")))
    print(got)
    if sys.argv[1:]:
        print(asyncio.run(from_a_pipe()), list(sys.stdin))
"""
TYPED = ["1.50", "", "y", "", "green", "n", "m", '{"a": 1}', "no", "a"]


def offered(report):
    return report["interrupts"][0]["form"]["schema"].get("enum")


def test_what_reads_stdin_gives_the_plain_result(project, script):
    script(READS_STDIN)

    done = project.report("run", "desk.py", *answers(*TYPED), status=0)

    assert done["state"]["printed"] == plainly(project.folder, "desk.py", *TYPED)
    assert done["decisions"][8]["node"] == "on_a_thread"


@pytest.mark.long
def test_each_prompt_offers_its_choices(project, script):
    script(READS_STDIN)
    done = project.report("run", "desk.py", *answers(*TYPED), status=0)

    pauses = [project.report("show", 1, "--step", step) for step in range(1, done["step"], 2)]

    yes_or_no = ["y", "n"]
    assert list(map(offered, pauses)) == [
        *(None, None, yes_or_no, yes_or_no, ["red", "green"], yes_or_no, ["s", "m"], None),
        *(["yes", "no"], ["a", "r"]),
    ]
    assert pauses[5]["interrupts"][0]["payload"] == {"printed": "", "prompt": "Rich? [y/n]: "}
    assert pauses[7]["interrupts"][0]["payload"] == {"printed": "Which line?\n", "prompt": ""}


def test_a_pipe_is_asked_for_and_input_can_end(project, script):
    script(READS_STDIN)

    typed = answers(*TYPED, "piped", "one", "two", "^D")
    done = project.run("run", "desk.py", "--script", "--json", *typed, "--", "more", status=0).json

    assert done["state"]["printed"].endswith("Piped? b'piped\\n' ['one\\n', 'two\\n']\n")


def test_prompt_toolkit_and_questionary_get_their_keys(project, script):
    script("""
        import prompt_toolkit, questionary

        people = [questionary.Choice("Ada", 1), questionary.Choice("Bo", 2)]
        print([
            prompt_toolkit.prompt("Name: "),
            questionary.confirm("Pay?").ask(),
            questionary.text("Cents?", validate=str.isdecimal).ask(),
            questionary.select("To?", people).ask(),
            questionary.checkbox("Tell?", ["mail", "chat", "phone"]).ask(),
            len(questionary.password("Pin?").ask()),
        ])
    """)

    assert offered(project.report("run", "desk.py", *answers("Ada"), status=3)) == ["y", "n"]
    menu = project.report("resume", 1, *answers("n", "many", "40"), status=3)
    done = project.run("resume", 1, "--json", *answers("Bo", "mail, phone", "4711"), status=0)

    assert offered(menu) == ["Ada", "Bo"]
    assert done.json["state"]["printed"] == "['Ada', False, '40', 2, ['mail', 'phone'], 4]\n"
    assert "4711" not in done.out + done.err


def test_choices_are_read_from_the_source_and_explored(project, script):
    script("""
        verdict = input("Well? ").strip()
        if verdict == "ship":
            print("shipped")
        elif verdict == "hold":
            print("held" if input("Tell them? [Y/n] ") != "n" else "held quietly")
    """)

    found = project.report("explore", "desk.py", status=0)

    ends = [
        project.report("show", each["branch"])["state"]["printed"] for each in found["branches"]
    ]
    assert sorted(end.split()[-1] for end in ends) == ["Well?", "held", "quietly", "shipped"]


@pytest.mark.parametrize("password", ["4821", "correct-horse-battery-9"])
def test_a_password_is_a_credential_and_comes_back(project, script, password):
    script("""
        from getpass import getpass

        typed = getpass()
        open("login.txt", "w").write(f"pw={typed}")
        input("Go on? ")
        print(len(typed))
    """)

    first = project.run("run", "desk.py", *answers(password), status=3)
    done = project.run("resume", 1, "--json", *answers("y"), status=0)
    export = project.run("export", 1, "-o", "test_desk.py", status=0)
    project.run("share", 1, "-o", "shared.db", status=0)

    assert done.json["state"]["printed"] == f"Go on? {len(password)}\n"
    shown = project.run("show", 1, "--events", "--json").out
    exported = (project.folder / "test_desk.py").read_text()
    assert "GRAPHDEBUG_SECRET_TYPED_PASSWORD" in export.out
    assert f"pw={password}".encode() not in (project.folder / "shared.db").read_bytes()
    assert f'"{password}"' not in first.out + first.err + done.out + shown + exported
    assert done.json["state"]["locals"]["typed"] == "<secret typed_password>"
