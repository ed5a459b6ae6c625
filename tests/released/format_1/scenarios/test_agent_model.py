"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("shop.py:agent", __file__, model="other-model")


def test_yes():
    with graph.run(
        {"messages": [{"role": "user", "content": "Refund 5"}]},
        recording="yes",
    ) as run:
        run.expect_question(
            "clerk",
            {"title": "Confirmation required", "tool": "refund", "args": {"amount": 5}},
        )

        run.answer({"approved": True})
        run.expect_path("clerk")
        run.expect_done(
            {
                "balance": 95,
                "messages": [
                    {"type": "human", "content": "Refund 5", "tool_calls": []},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_mock2",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                    },
                    {"type": "tool", "content": "refunded 5", "tool_calls": []},
                    {"type": "ai", "content": "Done: refunded 5", "tool_calls": []},
                ],
            },
        )
