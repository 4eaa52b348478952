"""Replies a second when `simulate` has a fleet, beside Numba. Both use THREADS, which is 2."""
import os

from race import lagloop, peer, race, workload

THREADS, STEPS, REPLIES = int(os.environ.get("THREADS", 2)), 1000, 128e6


def ours(paths: int, devices: int, low: int, high: int) -> float:
    scenario = workload(2, 0, 0, STEPS)
    del scenario["mobile"], scenario["cloud"]
    delay = {"uniform": [low, high]} if low < high else low
    phone = {"count": devices, "gain": 1 / devices, "delay": delay, "noise": {"std": 1}}
    scenario["evaluators"] = {"phone": phone}
    result = lagloop("simulate", scenario, "--paths", paths, "--threads", THREADS)
    assert result["verdict"] == "stable"
    return paths * STEPS * devices / float(result["seconds"])


if __name__ == "__main__":
    for low, high in (10, 10), (5, 15):
        for devices in 10, 100, 1000, 10000:
            paths = max(16, int(REPLIES / STEPS / devices))
            rates = race(
                ours=lambda: ours(paths, devices, low, high),
                numba=lambda: peer("fleet_numba.py", paths, STEPS, devices, low, high, THREADS),
            )
            ratio = rates["ours"] / rates["numba"]
            print(f"| {devices} | {low} to {high} | {rates['ours'] / 1e6:.0f} | {ratio:.1f}x |")
