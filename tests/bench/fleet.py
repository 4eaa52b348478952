"""Replies a second with many evaluators on loopback, the time to start them, and their tick."""
import time
from typing import Any

from race import lagloop, peer, race, workload

Json = dict[str, Any]
FLEET = 100
# (p, the fleet's delay, the cloud's), and steps for about a second
CASES = [((2, 0, 80), 1000), ((2, 4, 16), 3000), ((2, 32, 80), 10_000), ((1000, 4, 16), 600)]


def fleet(shape: tuple[int, int, int], steps: int, size: int, named: bool, **more: Any) -> Json:
    """The peers' workload with `size` evaluators: the cloud, and copies or names for the rest."""
    scenario: Json = workload(*shape, steps, **{"log_every": 1000, **more})
    phone = {**scenario.pop("mobile"), "gain": 1 / (size - 1)}
    names = {f"phone{i}": phone for i in range(size - 1)}
    return {**scenario, "evaluators": names if named else {"phone": {**phone, "count": size - 1}}}


def steps_a_second(scenario: Json) -> float:
    end = lagloop("run", scenario)
    assert end["outcome"] == "finished"
    return float(end["steps"] / end["seconds"])


def compare(shape: tuple[int, int, int], steps: int) -> None:
    options = [f"--{key}={value}" for key, value in zip(("p", "d1", "d2"), shape)]
    options += ["--coalesce", f"--copies={FLEET - 1}", "--seconds=1"]
    rates = race(
        copies=lambda: steps_a_second(fleet(shape, steps, FLEET, False)),
        names=lambda: steps_a_second(fleet(shape, steps, FLEET, True)),
        peer=lambda: peer("sockets_protobuf.py", *options),
    )
    cells = [
        f"{FLEET * rates[way]:,.0f} | {rates[way] / rates['peer']:.1f}x"
        for way in ("copies", "names")
    ]
    print(
        f"| {str(shape)[1:-1]} | {FLEET * rates['peer']:,.0f} | {' | '.join(cells)} |", flush=True
    )


def whole_run(scenario: Json) -> float:
    began = time.perf_counter()
    lagloop("run", scenario)
    return time.perf_counter() - began


def start_and_tick(size: int, named: bool, tick: str) -> None:
    seconds = race(run=lambda: whole_run(fleet((2, 0, 0), 1, size, named)))["run"]
    end = lagloop(
        "run", fleet((2, 0, 80), 20_000 // size + 300, size, named, tick=tick, log_every=1)
    )
    median, p99 = (1e6 * end["lateness"][key] for key in ("median", "p99"))
    print(
        f"{size} {'names' if named else 'copies'}: a whole run of one step takes {seconds:.2f} s; "
        f"at a {tick} tick, lateness median {median:.0f} us, p99 {p99:.0f} us",
        flush=True,
    )


if __name__ == "__main__":
    print("| p, d1, d2 | peer | copies | ratio | names | ratio |")
    for case in CASES:
        compare(*case)
    for size, tick in (FLEET, "10ms"), (1000, "50ms"):
        for named in False, True:
            start_and_tick(size, named, tick)
