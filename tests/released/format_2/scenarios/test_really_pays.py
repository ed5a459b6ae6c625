"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

# fmt: off
graph = GraphUnderTest(
    "on_langgraph.py",
    __file__,
    default_model="mock-model",
    mode="sync",
    stream=True,
)


def test_approve():
    with graph.run(
        {"messages": [{"role": "user", "content": "Refund 5"}]},
        recording="approve",
    ) as run:
        run.expect_path("model")
        run.expect_question(
            "HumanInTheLoopMiddleware.after_model",
            {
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
            },
        )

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
                                "id": "call_mock1",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                        "finish_reason": "tool_calls",
                    },
                    {
                        "type": "tool",
                        "content": "refunded 5",
                        "tool_calls": [],
                        "tool_call_id": "call_mock1",
                        "name": "refund",
                        "status": "success",
                    },
                    {
                        "type": "ai",
                        "content": "Done: refunded 5",
                        "tool_calls": [],
                        "finish_reason": "stop",
                    },
                ],
                "hitl_edited_tool_calls": {},
            },
        )
