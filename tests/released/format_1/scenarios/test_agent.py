"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("shop.py:agent", __file__, model="mock-model")

INPUT = {"messages": [{"role": "user", "content": "Refund 5"}]}

QUESTION = {"title": "Confirmation required", "tool": "refund", "args": {"amount": 5}}


def test_yes():
    with graph.run(INPUT, recording="yes") as run:
        run.expect_question("clerk", QUESTION)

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
                                "id": "call_mock1",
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


def test_no_then_yes():
    with graph.run(INPUT, recording="no_then_yes") as run:
        run.expect_question("clerk", QUESTION)

        run.answer({"approved": False})
        run.expect_path("clerk")
        run.expect_done(
            {
                "balance": 100,
                "messages": [
                    {"type": "human", "content": "Refund 5", "tool_calls": []},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_mock1",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                    },
                    {
                        "type": "tool",
                        "content": "The user declined this call.",
                        "tool_calls": [],
                    },
                    {
                        "type": "ai",
                        "content": "Done: The user declined this call.",
                        "tool_calls": [],
                    },
                ],
            },
        )

        run.send({"messages": [{"role": "user", "content": "Try again"}]})
        run.expect_question("clerk", QUESTION)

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
                                "id": "call_mock1",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                    },
                    {
                        "type": "tool",
                        "content": "The user declined this call.",
                        "tool_calls": [],
                    },
                    {
                        "type": "ai",
                        "content": "Done: The user declined this call.",
                        "tool_calls": [],
                    },
                    {"type": "human", "content": "Try again", "tool_calls": []},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_mock9",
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
