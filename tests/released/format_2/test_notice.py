"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("notice.py", __file__, model="mock-model", mode="sync")


def test_send():
    with graph.run({}, recording="send") as run:
        run.expect_path("write")
        run.expect_question("review", "Reply number 1.")

        run.answer("send")
        run.expect_path("review", "polish")
        run.expect_done(
            {
                "day": "2030-01-02",
                "draft": "Reply number 1.",
                "verdict": "send",
                "final": "Reply number 2.",
            },
        )


def test_drop():
    with graph.run({}, recording="drop") as run:
        run.expect_path("write")
        run.expect_question("review", "Reply number 1.")

        run.answer("drop")
        run.expect_path("review")
        run.expect_done(
            {
                "day": "2030-01-02",
                "draft": "Reply number 1.",
                "verdict": "drop",
                "final": "",
            },
        )
