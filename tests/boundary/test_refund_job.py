"""Fix a helper below a tool, see the fix, and keep it as a test, without paying again."""

import pytest

DESKS = [f"{f}-{m}" for f in ("langgraph", "agents", "pydantic") for m in ("sync", "async")]


@pytest.mark.long
@pytest.mark.sampled("langgraph-async")
@pytest.mark.parametrize("desk", DESKS)
def test_the_job(desk, project, program, postgres, scripted, edit, python, monkeypatch):
    monkeypatch.setenv("DESK", desk)
    postgres("CREATE TABLE items (id serial, order_id int, price int)")
    postgres("CREATE TABLE refunds (id uuid, order_id int, amount int, at timestamptz)")
    postgres("INSERT INTO items (order_id, price) VALUES (7, 300), (7, 15), (7, 75)")
    name = program("refund_desk.py")
    mode = [f"--{desk.partition('-')[2]}"] * desk.startswith("langgraph")
    project.run("run", f"{name}:agent", "--input", "go", "--answer", "approve", *mode, status=0)
    postgres("DELETE FROM items")  # A replay sees the world as it was.

    edit(name, "prices[:-1]", "prices")
    again = ("replay", "1.1", "--decision", 1, "--answer", "approve")
    assert "  amount 315 → 390\n" in project.run(*again, status=3).out
    [checked] = project.report("check", "1.1", status=1)["branches"]
    assert checked["verdict"] == "differs" and "amount 315 → 390" in checked["difference"]
    project.run(*again, "--pretend", status=0)
    assert "still connect to PostgreSQL" in project.run("export", "last", "-o", "test_a.py").out
    assert "390," in (project.folder / "test_a.py").read_text()
    assert python("-m", "pytest", "test_a.py")[0] == 0

    edit(name, "sum(prices)", "sum(prices[:-1])")
    status, output = python("-m", "pytest", "test_a.py")
    assert status == 1 and "amount 390 → 315" in output
    assert postgres("SELECT amount FROM refunds") == [(315,)]
