"""On the shared cases, whose gates are nearly all home-made."""

import pytest

from tests.langgraph_engine.cases import EXPECTED, case_file

ELSE = "anything else"
BRANCHES = {
    "route": ["approve", "reject", ELSE],
    "goto": ["ship", "hold", ELSE],
    "parallel": ["yes, yes", f"yes, {ELSE}", f"{ELSE}, yes", f"{ELSE}, {ELSE}"],
    "rich_state": ["slow", "fast"],
    "schema": ["approved", "rejected"],
    "static_break": ["staging", "production"],
    "subgraph": ["accept", "haggle"],
    "tool_node": ["yes", ELSE],
    "functional": ["<placeholder>, send", f"<placeholder>, {ELSE}"],
    "agent_middleware": [
        *(f"{a}, {b}" for a in ("approve", "edit") for b in ("approve", "edit", "reject")),
        "reject",
    ],
    "revise_loop": ["approve", f"{ELSE}, approve", f"{ELSE}, {ELSE}"],
    "delta_channel": ["more, more", "more, stop", "stop"],
    "validate_loop": ["0, 0, 0", "0, 0, 1", "0, 1", "1"],
}
LOOPS = {"revise_loop", "delta_channel", "validate_loop"}
QUICK = {"functional"}


@pytest.mark.sampled("parallel", "static_break", "agent_middleware", "validate_loop")
@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.long) for n in BRANCHES]
)
async def test_each_side_of_each_gate_is_found(name, explore):
    result = await explore(case_file(name), EXPECTED[name]["input"])
    assert [", ".join(found.decisions) for found in result.branches] == BRANCHES[name]
    assert (result.edges_not_taken, result.nodes_not_reached) == ([], [])
    assert any("--max-loops" in reason for reason in result.reasons) == (name in LOOPS)
    assert not any(found.has_failed for found in result.found)


@pytest.mark.long
async def test_tries_reach_nodes_inside_subgraphs(explore):
    tries = ["pick_wood=oak", "workshop/cut/pick_wood=ash", "pick_finish=oil"]
    result = await explore(case_file("nested"), EXPECTED["nested"]["input"], tries)
    assert [found.decisions for found in result.found] == [("oak", "oil"), ("ash", "oil")]
    assert result.complete and not result.edges_not_taken
