"""What a module's large data adds to a run, apart from the time that building it takes anyway."""

from benchmarks.commands import Program, program
from benchmarks.figures import Figure, medians

MEGABYTES = 100
ROUNDS = 7


def measure() -> list[Figure]:
    def debugged(flow: Program) -> float:
        return flow.new_run("--input", '{"n": 0}', "--json")

    with (
        program("large_module", 0) as empty,
        program("large_module", MEGABYTES) as large,
        program("large_module", MEGABYTES, {"REACHED": "1"}) as reached,
    ):
        without, with_data, plain_without, plain_with = medians(
            lambda: debugged(empty),
            lambda: debugged(large),
            empty.plain,
            large.plain,
            rounds=ROUNDS,
        )
        [named] = medians(lambda: debugged(reached), rounds=1)
    baseline = without + plain_with - plain_without
    work = f"100 steps beside {MEGABYTES} MB that no step reaches"
    return [
        Figure(work, with_data, baseline, "s", 1.05),
        Figure("… if each step's code names that data", named, baseline, "s"),
    ]
