"""Exported by graphdebug. Model calls are replayed, and so is each write."""

from graphdebug.testing import GraphUnderTest

# fmt: off
graph = GraphUnderTest("refunds.py", __file__, mode="sync")

INPUT = {
    "messages": [{"role": "user", "content": "Order 1042 came broken. Refund it."}],
}

QUESTION = {
    "title": "Confirmation required",
    "tool": "refund",
    "args": {"order": "1042", "amount": 42.0},
}


def test_yes():
    with graph.run(INPUT, recording="yes", dry_run=True) as run:
        run.expect_question("support_agent", QUESTION)

        run.answer({"approved": True})
        run.expect_path("support_agent")
        run.expect_done(
            {
                "messages": [
                    {
                        "type": "human",
                        "content": "Order 1042 came broken. Refund it.",
                        "tool_calls": [],
                    },
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_2_1",
                                "name": "find_order",
                                "args": {"order": "1042"},
                            },
                        ],
                    },
                    {
                        "type": "tool",
                        "content": "Order 1042 was a desk lamp for $42.00.",
                        "tool_calls": [],
                        "tool_call_id": "call_2_1",
                    },
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {
                                "id": "call_4_1",
                                "name": "refund",
                                "args": {"order": "1042", "amount": 42.0},
                            },
                        ],
                    },
                    {
                        "type": "tool",
                        "content": (
                            "Refunded $42.00 for order 1042, as entry 1 in "
                            "support-ledger.txt."
                        ),
                        "tool_calls": [],
                        "tool_call_id": "call_4_1",
                    },
                    {
                        "type": "ai",
                        "content": (
                            "Refunded $42.00 for order 1042, as entry 1 in "
                            "support-ledger.txt."
                        ),
                        "tool_calls": [],
                    },
                ],
            },
        )


def test_yes_2():
    with graph.run(INPUT, dry_run=True, fails={"refund": "the bank is down"}) as run:
        run.expect_question("support_agent", QUESTION)

        run.answer({"approved": True})
        run.expect_failure("support_agent", "the bank is down")
