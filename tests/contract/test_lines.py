"""Any step of any graph opens as lines."""

import pytest

from tests.contract.bench import NO, YES
from tests.contract.lines import functions_by_step, rerunner_for, results_by_tool
from tests.support.mock_openai import call

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.long]


async def test_each_step_runs_again_as_it_ran(bench, model):
    async with rerunner_for(bench) as rerunner:
        await bench.run("order", YES)
        steps = await functions_by_step(bench, rerunner)
        nodes = [each & {"intake", "price", "gate", "pay"} for each in steps]
        assert nodes == [{"intake"}, {"price"}, {"gate"}, {"gate"}, {"pay"}]
        assert "by_plan" in steps[0]

        await bench.run("parallel", YES, NO)
        assert set.union(*await functions_by_step(bench, rerunner)) >= {"audit", "sign", "close"}

        model.script(call("look_up", item="pens"), "Seven.")
        await bench.run("agent")
        tips = await bench.tips()
        await functions_by_step(bench, rerunner)
        assert await results_by_tool(bench, rerunner) == [("look_up", {"stock": "7 of pens"})]
        assert (bench.ran()[:2], bench.ran()) == (["intake", "look_up"], [])
        assert (len(model.requests), await bench.tips()) == (2, tips)
