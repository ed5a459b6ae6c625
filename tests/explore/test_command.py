import signal

import pytest

from tests.explore.graphs import nodes_run, write_graph
from tests.support.graphs import chain

FAULTY = """
def drop(state):
    raise RuntimeError("no such ledger")

graph = ending_in(chain(review=review), pay=says("pay"), drop=drop, audit=says("audit"))
routes = {"approved": "pay", "rejected": "drop", "escalated": "audit"}
graph.add_conditional_edges("review", lambda s: s.verdict, routes)
"""


async def test_approval_has_two_branches_that_share_their_draft(project, store):
    result = project.run("explore", "approval", "--json", status=0)
    report = result.json
    answers = [branch["decisions"][0]["answer"] for branch in report["branches"]]
    assert answers == [{"status": "approved"}, {"status": "rejected"}]
    assert [branch["status"] for branch in report["branches"]] == ["done", "done"]
    assert (report["edges_not_taken"], report["complete"]) == ([], True)
    assert "This is a dry run" in result.err.splitlines()[0]
    checkpoints = [each for n in (1, 2) for each in await store.history(1).checkpoints(n)]
    drafts = {(each.branch, each.step) for each in checkpoints if "draft_action" in each.finished}
    assert len(drafts) == 1
    assert report["model_calls"] == {"live": 2, "recorded": 0}


def test_it_reports_a_failure_first_and_what_no_answer_reaches(project):
    out = project.run("explore", write_graph(project, FAULTY), status=1).out
    header, failed, done = out.strip().splitlines()[:3]
    assert header.split() == ["branch", "decisions", "path", "outcome"]
    assert failed.split()[:3] == ["1.2", "rejected", "review"]
    assert "failed at drop: RuntimeError: no such ledger" in failed
    assert done.split()[:5] == ["1.1", "approved", "review", "→", "pay"]
    assert "2 branches, 1 failed." in out
    assert "Not reached: audit\n" in out
    assert "Not taken: review → audit, drop → __end__, audit → __end__\n" in out
    assert "graphdebug open 1.2" in out


def test_a_bad_try_is_refused_before_anything_runs(project):
    refusal = project.refusal("explore", write_graph(project), "--try", "review=aproved")
    assert '"approved" or "rejected", not "aproved"' in refusal
    assert nodes_run(project) == []
    assert project.report("runs") == []


@pytest.mark.long
def test_ctrl_c_keeps_what_was_found(project):
    source = """
        def drop(state):
            while True:
                time.sleep(0.05)

        graph = ending_in(chain(review=review), pay=says("pay"), drop=drop)
        routes = {"approved": "pay", "rejected": "drop"}
        graph.add_conditional_edges("review", lambda s: s.verdict, routes)
    """
    with project.start("explore", write_graph(project, source)) as process:
        assert any(line.startswith("1.1  approved: done") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Not complete: it was stopped" in out
    assert project.report("show", "1.1")["status"] == "done"


def test_options_that_are_objects_and_a_gate_that_only_rejects(project):
    choose = """
        plans = [{"name": "basic", "price": 5}, {"name": "pro", "price": 20}]
        plan = interrupt({"message": "Which plan?", "options": plans})
        return {"value": f"{plan['name']}: {plan['price']}"}
    """
    gate = """
        if interrupt("Bill it?") == "reject":
            return {"value": "not billed"}
    """
    project.write("flow.py", chain(choose=choose, gate=gate))
    explored = project.report("explore", "flow.py", "--input", "{}", "--vary", "1", status=0)
    basic, pro = {"name": "basic", "price": 5}, {"name": "pro", "price": 20}
    assert [
        ([made["answer"] for made in each["decisions"]], each["state"]["value"])
        for each in explored["branches"]
    ] == [
        ([basic, "approve"], "basic: 5"),
        ([pro, "approve"], "pro: 20"),
        ([basic, "reject"], "not billed"),
    ]
