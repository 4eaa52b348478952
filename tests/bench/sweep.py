"""A 200 x 300 `predict` sweep of Example 3 over alpha and delay. The target is under 5 s."""
import resource
import tempfile
import time

from race import BIN, output_of, race

GRID = ("--vary", "alpha=0.0005:0.1:0.0005", "--vary", "cloud.delay=0:299")


def seconds(*options, clock=time.monotonic):
    with tempfile.TemporaryDirectory() as folder:
        began = clock()
        output_of(BIN / "lagloop", "sweep", "example3", *GRID, *options, cwd=folder)
        return clock() - began


def processor_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    times = race(
        **{
            "two threads": lambda: seconds("--threads", 2),
            "one thread, processor time": lambda: seconds("--threads", 1, clock=processor_time),
        }
    )
    for name, spent in times.items():
        print(f"| 60,000 cells, {name} | {spent:.2f} s |")
