"""Exported by graphdebug. Model calls are replayed, and so is each write."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest(
    "on_genkit.py",
    __file__,
    default_model="mock-model",
    mode="async",
)


def test_approve():
    with graph.run(
        {"messages": [{"role": "user", "content": "Refund 5"}]},
        recording="approve",
        dry_run=True,
    ) as run:
        run.expect_path("desk")
        run.expect_question(
            "refund",
            {"tool": "refund", "args": {"amount": 5}, "metadata": {"amount": 5}},
        )

        run.answer({"type": "approve"})
        run.expect_path("refund", "desk")
        run.expect_done(
            {
                "messages": [
                    {"type": "human", "content": "Refund 5", "tool_calls": []},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_mock5",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                    },
                    {
                        "type": "tool",
                        "content": "refunded 5",
                        "tool_calls": [],
                        "tool_call_id": "call_mock5",
                        "name": "refund",
                    },
                    {"type": "ai", "content": "Done: refunded 5", "tool_calls": []},
                ],
                "agent": "desk",
                "output": "Done: refunded 5",
            },
        )
