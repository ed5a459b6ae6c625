"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

# fmt: off
graph = GraphUnderTest("ledger.py", __file__, model="mock-model")


def test_yes_then_kim_then_7():
    with graph.run({}) as run:
        run.expect_path("fill")
        run.expect_question("legal", "Is it legal?")

        run.answer({"approved": True})
        run.expect_question("legal", "Who signs?")

        run.answer("Kim")
        run.expect_path("legal")
        run.expect_question("budget", {"limit": 10})

        run.answer(7)
        run.expect_path("budget", "close")
        run.expect_done(
            {
                "limit": 10,
                "values": [
                    "red",
                    [1, 2],
                    {"price": 3},
                    {"approved": True, "note": ""},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {"id": "call_1", "name": "pay", "args": {"amount": 5}},
                        ],
                    },
                    "<bytes b'\\x00\\xff'>",
                    "<bytes b'ab'>",
                    "<float inf>",
                    "<range(1, 7, 2)>",
                    "<(1+2j)>",
                    [1, 2],
                    [3],
                    [4],
                    {"5": "five"},
                    {"$": "not a tag"},
                    "^not a reference",
                    {"a": 1},
                    {"a": 2},
                    [1],
                    {"a": [1]},
                    "2030-01-02",
                    "03:04:00",
                    "5 days, 0:00:00",
                    "2030-01-02T03:04:00+00:00",
                    "1.10",
                    "<Fraction(1, 3)>",
                    "00000000-0000-0000-0000-000000000007",
                    "a/b",
                    "<IPv4Address('127.0.0.1')>",
                    (
                        "Text that is long enough to be stored once and shared. Text "
                        "that is long enough to be stored once and shared. "
                    ),
                    [
                        0,
                        1,
                        2,
                        3,
                        4,
                        5,
                        6,
                        7,
                        8,
                        9,
                        10,
                        11,
                        12,
                        13,
                        14,
                        15,
                        16,
                        17,
                        18,
                        19,
                        20,
                        21,
                        22,
                        23,
                        24,
                        25,
                        26,
                        27,
                        28,
                        29,
                        30,
                        31,
                        32,
                        33,
                        34,
                        35,
                        36,
                        37,
                        38,
                        39,
                    ],
                ],
                "tags": {"kept": 1, "added": 3},
                "queue": [1],
                "log": ["legal: True, Kim", "budget: 7"],
                "intact": True,
            },
        )


def test_set_limit_then_yes_then_kim_then_7():
    with graph.run({}) as run:
        run.expect_path("fill")

        run.edit({"limit": 99})
        run.expect_question("legal", "Is it legal?")

        run.answer({"approved": True})
        run.expect_question("legal", "Who signs?")

        run.answer("Kim")
        run.expect_path("legal")
        run.expect_question("budget", {"limit": 99})

        run.answer(7)
        run.expect_path("budget", "close")
        run.expect_done(
            {
                "limit": 99,
                "values": [
                    "red",
                    [1, 2],
                    {"price": 3},
                    {"approved": True, "note": ""},
                    {
                        "type": "ai",
                        "content": "",
                        "tool_calls": [
                            {"id": "call_1", "name": "pay", "args": {"amount": 5}},
                        ],
                    },
                    "<bytes b'\\x00\\xff'>",
                    "<bytes b'ab'>",
                    "<float inf>",
                    "<range(1, 7, 2)>",
                    "<(1+2j)>",
                    [1, 2],
                    [3],
                    [4],
                    {"5": "five"},
                    {"$": "not a tag"},
                    "^not a reference",
                    {"a": 1},
                    {"a": 2},
                    [1],
                    {"a": [1]},
                    "2030-01-02",
                    "03:04:00",
                    "5 days, 0:00:00",
                    "2030-01-02T03:04:00+00:00",
                    "1.10",
                    "<Fraction(1, 3)>",
                    "00000000-0000-0000-0000-000000000007",
                    "a/b",
                    "<IPv4Address('127.0.0.1')>",
                    (
                        "Text that is long enough to be stored once and shared. Text "
                        "that is long enough to be stored once and shared. "
                    ),
                    [
                        0,
                        1,
                        2,
                        3,
                        4,
                        5,
                        6,
                        7,
                        8,
                        9,
                        10,
                        11,
                        12,
                        13,
                        14,
                        15,
                        16,
                        17,
                        18,
                        19,
                        20,
                        21,
                        22,
                        23,
                        24,
                        25,
                        26,
                        27,
                        28,
                        29,
                        30,
                        31,
                        32,
                        33,
                        34,
                        35,
                        36,
                        37,
                        38,
                        39,
                    ],
                ],
                "tags": {"kept": 1, "added": 3},
                "queue": [1],
                "log": ["legal: True, Kim", "budget: 7"],
                "intact": True,
            },
        )
