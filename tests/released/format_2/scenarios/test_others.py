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


def test_reject():
    with graph.run(INPUT, recording="reject") as run:
        run.expect_path("model")
        run.expect_question("HumanInTheLoopMiddleware.after_model", QUESTION)

        run.answer({"decisions": [{"type": "reject"}]})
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
                                "id": "call_mock1",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                        "finish_reason": "tool_calls",
                    },
                    {
                        "type": "tool",
                        "content": (
                            "User rejected the tool call for `refund` with id "
                            "call_mock1. The tool was not executed. Do not retry this "
                            "tool call unless the user explicitly requests it."
                        ),
                        "tool_calls": [],
                        "tool_call_id": "call_mock1",
                        "name": "refund",
                        "status": "error",
                    },
                    {
                        "type": "ai",
                        "content": (
                            "Done: User rejected the tool call for `refund` with id "
                            "call_mock1. The tool was not executed. Do not retry this "
                            "tool call unless the user explicitly requests it."
                        ),
                        "tool_calls": [],
                        "finish_reason": "stop",
                    },
                ],
                "hitl_edited_tool_calls": {},
            },
        )


def test_approve():
    with graph.run(INPUT, recording="approve", stubs={"refund": "Pretended."}) as run:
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
                                "id": "call_mock1",
                                "name": "refund",
                                "args": {"amount": 5},
                            },
                        ],
                        "finish_reason": "tool_calls",
                    },
                    {
                        "type": "tool",
                        "content": "Pretended.",
                        "tool_calls": [],
                        "tool_call_id": "call_mock1",
                        "name": "refund",
                        "status": "success",
                    },
                    {
                        "type": "ai",
                        "content": "Done: Pretended.",
                        "tool_calls": [],
                        "finish_reason": "stop",
                    },
                ],
                "hitl_edited_tool_calls": {},
            },
        )
