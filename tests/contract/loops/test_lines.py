"""Any step of any agent loop opens as lines."""

import pytest

from tests.contract.lines import functions_by_step, rerunner_for, results_by_tool
from tests.contract.loops.bench import APPROVE, BOTH, LOOK_UP, REFUND
from tests.contract.loops.test_contract import delegating

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_each_step_runs_again_as_it_ran(bench, model):
    async with rerunner_for(bench) as rerunner:
        await bench.run(LOOK_UP, REFUND, answers=[APPROVE])
        steps = await functions_by_step(bench, rerunner)
        tools = [tool for each in steps for tool in each & {"look_up", "refund"}]
        assert tools == ["look_up", "refund"]
        assert (len(model.requests), (bench.folder / "ledger").read_text()) == (3, "A1 40\n")

        await bench.run(BOTH, answers=[APPROVE, APPROVE])
        await functions_by_step(bench, rerunner)
        results = [text.split(" to ")[0] for _, text in await results_by_tool(bench, rerunner)]
        assert results == ["B2 is broken", "40 on A1", "7 on B2"]

        await bench.run(*delegating())
        await functions_by_step(bench, rerunner)
        # In OpenAI Agents, the tool that runs the sub-agent is the framework's own code.
        outer = None if bench.engine == "openai-agents" else "It is."
        results = await results_by_tool(bench, rerunner)
        assert results == [("look_up", "C3 is broken"), ("ask_stock", outer)]
