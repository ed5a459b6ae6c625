"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("claims.py:graph", __file__, model="mock-model")


def test_pay_then_pay():
    with graph.run({}) as run:
        run.expect_path("intake")
        run.expect_question("claim/review", {"item": "lamp"})

        run.answer("pay")
        run.expect_path("claim/review", "claim")
        run.expect_question("claim/review", {"item": "desk"})

        run.answer("pay")
        run.expect_path("claim/review", "claim", "settle")
        run.expect_done(
            {
                "verdicts": ["lamp: pay", "desk: pay"],
                "values": [
                    {"name": "Ada"},
                    {"price": 3},
                    "2030-01-02",
                    "1.10",
                    [3],
                    "<bytes b'\\x00\\xff'>",
                    "<float inf>",
                    {"5": "five"},
                    {"$": "not a tag"},
                ],
                "intact": True,
                "policy": "generous",
            },
        )
