"""Limit cycles round an unstable equilibrium."""
import numpy as np
import pytest
from harness import sets
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.optimize import brentq


def mackey_glass_cycle(tau, end=1200):
    """The amplitude and the period of the DDE itself, by the method of steps."""
    past, x, times, values = (lambda t: [0.5]), [0.5], [], []
    for begin in np.arange(0, end, tau):

        def slope(t, x, past=past):
            late = past(t - tau)[0]
            return 0.2 * late / (1 + late**10) - 0.1 * x

        piece = solve_ivp(slope, (begin, begin + tau), x, rtol=1e-8, atol=1e-10, dense_output=True)
        past, x = piece.sol, piece.y[:, -1]
        times.append(np.linspace(begin, begin + tau, 500, endpoint=False))
        values.append(past(times[-1])[0])
    t, x = (np.concatenate(parts[len(parts) // 2 :]) for parts in (times, values))
    rises = t[1:][(x[:-1] < 1) & (x[1:] >= 1)]
    return np.ptp(x) / 2, np.diff(rises).mean()


@pytest.mark.parametrize("tau", [5.5, 9])
def test_mackey_glass_has_the_cycle_that_scipy_finds(lab, tau):
    changes = (f"parameters.tau={tau}", "parameters.dt=0.005", "parameters.time=1200")
    found = lab.json("simulate", "mackey-glass", *sets(*changes), "--paths", 1)["oscillation"]
    amplitude, period = mackey_glass_cycle(tau)
    assert found["amplitude"] == approx(amplitude, rel=3e-3)
    assert found["dde_period"] == approx(period, rel=1e-3) == 0.005 * found["period"]
    assert found["period_std"] < 1e-3 * found["period"]


@pytest.mark.parametrize("dt", [0.05, 0.001])
def test_mackey_glass_loses_stability_at_the_known_delay(lab, dt):
    """z - 1 + 0.1 dt = -0.4 dt z^-d has a root on the unit circle."""
    result = lab.json("predict", "mackey-glass", *sets(f"parameters.dt={dt}"))
    crossing = result["dde"]["crossings"][0]
    assert (crossing["tau"], crossing["omega"]) == approx((4.7082, 0.387298), rel=1e-5)
    angle = brentq(lambda w: abs(np.exp(1j * w) - 1 + 0.1 * dt) - 0.4 * dt, 0, 1)
    delay = (np.pi - np.angle(np.exp(1j * angle) - 1 + 0.1 * dt)) / angle
    assert result["stable_delays"] == [[0, int(delay)]]
    assert delay * dt == approx(4.7082, abs=dt)
    assert result["mean_square"] is None and "simulate" in result["reasons"]["mean_square"]


def test_a_run_finds_the_cycle_of_the_first_path(lab):
    changes = ("cloud.noise.std=0.02", "log_every=1000")
    end = lab.run("mackey-glass", *changes).end
    one = lab.json("simulate", "mackey-glass", *sets(*changes), "--paths", 1)["oscillation"]
    assert one == end["oscillation"] | {"paths": 1, "share": 1}
    assert f"amplitude {one['amplitude']:.4g}" in end["headline"]
    many = lab.json("simulate", "mackey-glass", *sets(*changes), "--paths", 50)
    quiet = lab.json("simulate", "mackey-glass", "--paths", 1)["oscillation"]
    assert many["mean_square_reliable"] and many["oscillation"]["share"] == 1
    assert many["oscillation"]["period"] == approx(quiet["period"], rel=0.01)


def scenario_of(f, alpha, steps, **cloud):
    problem = {"type": "expression", "f": f}
    return {"problem": problem, "alpha": alpha, "steps": steps, "start": 0.1, "cloud": cloud}


def test_a_step_that_is_too_long_gives_a_period_of_two(lab):
    file = lab.write("flip.json", scenario_of(["-x0/3", "-tanh(x1)"], 3, 200))
    found = lab.json("simulate", file)["oscillation"]
    assert (found["component"], found["period"]) == (1, approx(2))
    assert found["amplitude"] == approx(brentq(lambda x: 3 * np.tanh(x) - 2 * x, 0.1, 5))


@pytest.mark.parametrize(
    "scenario",
    [
        scenario_of("-sin(x0)", 0.1, 5000, delay=14, noise={"std": 0.2}),
        scenario_of("x0 - x0^3", 0.05, 5000, delay=3, noise={"std": 2}),
        scenario_of("-x0", 0.1, 5000, delay=40),
    ],
    ids=["noise rings a stable loop", "noise hops between wells", "diverged"],
)
def test_other_paths_have_no_cycle(lab, scenario):
    file = lab.write("none.json", scenario)
    assert "oscillation" not in lab.json("simulate", file, "--paths", 16) | lab.run(file).end


@pytest.mark.parametrize(
    "scenario, words",
    [
        (scenario_of("-x0", 0.1, 3000, delay=16, noise={"std": 0.1}), "still changing"),
        (scenario_of("-sin(x0)", 0.1, 300, delay=16, noise={"std": 0.1}), "raise `steps`"),
        (scenario_of("x0", 0.01, 1000), "did not swing"),
    ],
)
def test_an_unstable_path_with_no_lasting_cycle_says_so(lab, scenario, words):
    file = lab.write("none.json", scenario)
    for result in lab.json("simulate", file, "--paths", 16), lab.run(file).end:
        assert result["oscillation"] is None and words in result["reasons"]["oscillation"]
