"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

# fmt: off
graph = GraphUnderTest("support.py:chat", __file__, model="mock-model")

INPUT = {"messages": [{"role": "user", "content": "Refund 5"}]}

QUESTION = {
    "action_requests": [
        {
            "name": "refund",
            "args": {"amount": 5},
            "description": (
                "Tool execution requires approval\n\n"
                "Tool: refund\n"
                "Args: {'amount': 5}"
            ),
        },
    ],
    "review_configs": [
        {
            "action_name": "refund",
            "allowed_decisions": ["approve", "edit", "reject", "respond"],
        },
    ],
}


def test_approve():
    with graph.run(INPUT, recording="approve") as run:
        run.expect_path("model")
        run.expect_question("HumanInTheLoopMiddleware.after_model", QUESTION)

        run.answer({"decisions": [{"type": "approve"}]})
        run.expect_path(
            "HumanInTheLoopMiddleware.after_model",
            "tools",
            "model",
            "HumanInTheLoopMiddleware.after_model",
        )
        run.expect_done(
            {
                "messages": [
                    {"type": "human", "content": "Refund 5", "tool_calls": []},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_mock3",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                    },
                    {"type": "tool", "content": "refunded 5", "tool_calls": []},
                    {"type": "ai", "content": "Done: refunded 5", "tool_calls": []},
                ],
                "hitl_edited_tool_calls": {},
            },
        )


def test_reject():
    with graph.run(INPUT, recording="reject") as run:
        run.expect_path("model")
        run.expect_question("HumanInTheLoopMiddleware.after_model", QUESTION)

        run.answer({"decisions": [{"type": "reject", "message": "Too much"}]})
        run.expect_path(
            "HumanInTheLoopMiddleware.after_model",
            "model",
            "HumanInTheLoopMiddleware.after_model",
        )
        run.expect_done(
            {
                "messages": [
                    {"type": "human", "content": "Refund 5", "tool_calls": []},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_mock3",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                    },
                    {
                        "type": "tool",
                        "content": (
                            "User rejected the tool call for `refund` with reason: Too "
                            "much"
                        ),
                        "tool_calls": [],
                    },
                    {
                        "type": "ai",
                        "content": (
                            "Done: User rejected the tool call for `refund` with "
                            "reason: Too much"
                        ),
                        "tool_calls": [],
                    },
                ],
                "hitl_edited_tool_calls": {},
            },
        )
