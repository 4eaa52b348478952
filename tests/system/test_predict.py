"""predict against dense eigenvalues, Lyapunov solves, closed forms and the other commands."""
import csv
import math

import numpy as np
import pytest
from dense_theory import Moments, dde_abscissa, evaluators, spectral_radius
from harness import sets

UP_TO = 16


def random_jacobian(random, kind, p):
    """Generic, lightly damped, symmetric, or of whole numbers, which makes for coincidences."""
    raw, identity = random.normal(size=(p, p)), np.eye(p)
    return [
        raw - random.uniform(0, 3) * identity,
        raw - raw.T - random.uniform(-0.05, 0.3) * identity,
        -raw @ raw.T - 0.1 * identity,
        np.round(raw) - 2.5 * identity,
    ][kind]


def random_evaluator(random, p, delay):
    dense = 0.4 * random.normal(size=(p, p))
    singular = np.outer(dense[0], random.normal(size=p))
    gain = [dense.tolist(), singular.tolist(), random.uniform(-0.5, 1.5), 1][random.integers(4)]
    noise = {
        "std": random.uniform(0, 1),
        "correlation": random.choice([0, random.uniform(-0.9, 0.9)]),
        "bias": (random.integers(2) * random.normal(size=p)).tolist(),
    }
    return {"delay": int(delay), "gain": gain, "noise": noise}


def random_scenario(seed):
    random = np.random.default_rng(seed)
    p = int(random.integers(1, 5))
    jacobian = random_jacobian(random, seed % 4, p)
    scenario = {
        "problem": {"type": "linear", "A": jacobian.tolist(), "b": random.normal(size=p).tolist()},
        "alpha": random.choice([0.02, 0.05, 0.1, 0.25]),
        "steps": 41,
        "start": random.normal(size=p).tolist(),
        "mobile": random_evaluator(random, p, random.choice([0, 0, 1, 3, 12])),
        "cloud": random_evaluator(random, p, random.integers(UP_TO)),
    }
    if seed % 3:
        scenario["mobile"]["gain"] = 1
    elif seed % 2:
        scenario["cloud"]["gain"] = 1
        del scenario["mobile"]
    return scenario


def predict(lab, scenario, *options):
    return lab.json("predict", lab.write("scenario.json", scenario), *options)


def example3(lab, *overrides, options=()):
    return lab.json("predict", "example3", *sets(*overrides), *options)


def at_delay(scenario, delay):
    return {**scenario, "cloud": {**scenario["cloud"], "delay": delay}}


def check_iteration(scenario, result):
    alpha, limit = scenario["alpha"], result["max_alpha"]
    assert result["spectral_radius"] == pytest.approx(spectral_radius(scenario, alpha), rel=1e-8)
    listed = [d for low, high in result["stable_delays"] for d in range(low, high + 1)]
    radii = [spectral_radius(at_delay(scenario, d), alpha) for d in range(UP_TO + 1)]
    assert listed == [d for d, radius in enumerate(radii) if radius < 1 - 1e-10]
    if limit is None:
        assert all(spectral_radius(scenario, each) > 1 - 1e-10 for each in (0.001, 0.03, 0.3))
        return
    shares = (0.01, 0.3, 0.6, 0.9, 1 - 1e-6)
    stable = [spectral_radius(scenario, share * limit) < 1 for share in shares]
    assert stable[-1] and stable == sorted(stable)
    assert spectral_radius(scenario, limit * (1 + 1e-6)) > 1


def check_dde(scenario, dde):
    alpha = scenario["alpha"]
    delays = [each["delay"] for each in evaluators(scenario)]
    assert dde["rightmost_root"][0] == pytest.approx(
        dde_abscissa(scenario, alpha, delays), abs=1e-6
    )
    for crossing in dde["crossings"][:1]:
        delays[-1] = crossing["tau"] / alpha
        on_edge = any(crossing["tau"] == pytest.approx(end) for end in np.ravel(dde["windows"]))
        abscissa = dde_abscissa(scenario, alpha, delays)
        assert abscissa == pytest.approx(0, abs=1e-7) if on_edge else abscissa > 0


@pytest.mark.parametrize("seed", range(36))
def test_random_systems_agree_with_dense_methods(lab, seed):
    scenario = random_scenario(seed)
    result = predict(lab, scenario, "--up-to", UP_TO)
    check_iteration(scenario, result)
    check_dde(scenario, result["dde"])
    moments = Moments(scenario)
    assert result["mean_square"] == pytest.approx(moments.mean_square(), rel=1e-9)
    if result["stable"]:
        assert result["noise_floor"] == pytest.approx(moments.noise_floor(), rel=1e-7)


@pytest.mark.parametrize("seed", range(100, 112))
def test_random_starts_decreasing_steps_and_relative_noise(lab, seed):
    scenario = random_scenario(seed)
    if seed % 2:
        scenario["start"] = {"uniform": [-1, 2]}
    if seed % 3 == 0:
        scenario["alpha"] = {"scale": 0.3, "offset": 2, "power": 0.7}
    if seed % 4 < 2:
        scenario["cloud"]["noise"].update(relative=0.4, correlation=0)
    expected = Moments(scenario).mean_square()
    assert predict(lab, scenario)["mean_square"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("steps", [41, 3000])  # by impulse responses, and by the covariance
@pytest.mark.parametrize("seed", [1, 2, 5])
def test_relative_noise_in_both_evaluators(lab, seed, steps):
    scenario = {**random_scenario(seed), "steps": steps, "alpha": 0.01}
    scenario["mobile"]["noise"].update(relative=0.7, correlation=0)
    scenario["cloud"]["noise"].update(relative=0.4, correlation=0)
    expected = Moments(scenario).mean_square()
    assert predict(lab, scenario)["mean_square"] == pytest.approx(expected, rel=1e-9)


def test_a_dense_problem_agrees_with_the_companion_matrix(lab):
    random, p = np.random.default_rng(7), 16
    jacobian, gain = np.eye(p) + random.normal(size=(2, p, p)) / (2 * math.sqrt(p))
    scenario = {
        "problem": {"type": "linear", "A": (-jacobian).tolist()},
        "alpha": 0.15,
        "steps": 41,
        "start": 1,
        "mobile": {"delay": 0, "noise": {"std": 1}},
        "cloud": {"delay": 4, "gain": gain.tolist()},
    }
    result = predict(lab, scenario, "--up-to", UP_TO)
    assert 0 < result["stable_delays"][-1][1] < UP_TO
    check_iteration(scenario, result)
    assert result["noise_floor"] == pytest.approx(Moments(scenario).noise_floor(), rel=1e-7)


def test_example3_shows_where_the_dde_is_wrong(lab):
    result = example3(lab, "tick=2ms")
    assert result["stable"] and result["mean_square_stable"]
    assert result["noise_floor"] == pytest.approx(0.2247491364, abs=1e-10)
    assert result["mean_square"] == pytest.approx(0.2278117609, abs=1e-10)
    assert result["stable_delays"] == [[0, 62], [143, 173]]
    assert result["stable_round_trips_ms"] == [[0, 126], [286, 348]]
    assert (result["up_to"], result["beyond"]) == (300, "unstable")
    dde = result["dde"]
    assert dde["wrongly_stable"] == [[63, 68], [139, 142], [174, 180], [286, 292]]
    assert dde["wrongly_unstable"] == []
    assert [each["direction"] for each in dde["crossings"]] == [1, -1, 1, -1, 1]
    assert [each["tau"] for each in dde["crossings"]] == list(np.ravel(dde["windows"])[1:])


def test_a_window_still_open_ends_at_the_limit(lab):
    result = example3(lab, options=("--up-to", 150))
    assert result["stable_delays"] == [[0, 62], [143, 150]]
    assert result["dde"]["windows"][-1][1] == pytest.approx(7.5)
    assert result["beyond"] == "unknown"
    assert lab.json("predict", "example2")["beyond"] == "stable"


def test_the_summary_leads_with_the_verdict_and_fits_a_screen(lab):
    lines = lab.call("predict", "example3", *sets("cloud.delay=65"))[0].splitlines()
    assert lines[0].startswith("Unstable")
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert any("WRONGLY says stable" in line for line in lines)
    exact, dde, marker = lines[-4:-1]
    assert (exact[marker.index("^") + 1], exact[marker.index("^") - 1]) == (".", "#")
    assert dde[marker.index("^")] in "#+"


def test_a_million_components_reduce_to_one(lab):
    result = lab.json("predict", "example1", *sets("problem.dimension=1000000"))
    single = lab.json("predict", "example1")
    assert result["stable_delays"] == [[0, 5]]
    assert result["noise_floor"] == pytest.approx(1e6 * 0.0447731092, rel=1e-8)
    assert result["mean_square"] == pytest.approx(1e6 * single["mean_square"], rel=1e-12)


def test_a_line_of_roots_is_judged_across_it(lab):
    result = example3(lab, "problem.A=[[-1,1],[1,-1]]", "cloud.gain=-0.3")
    across = lab.json("predict", "example3", *sets("problem.A=[[-2,0],[0,-2]]", "cloud.gain=-0.3"))
    assert result["growth"] == pytest.approx(across["growth"])
    assert result["stable"] and "line of roots" in result["headline"]


def test_relative_noise_can_break_only_the_mean_square(lab):
    result = lab.json("predict", "example1", *sets("cloud.delay=0", "cloud.noise.relative=7"))
    assert (result["verdict"], result["mean_square_stable"]) == ("unstable in mean square", False)
    assert result["growth"] == pytest.approx(math.log(0.75))
    assert result["mean_square_growth"] == pytest.approx(math.log(0.75**2 + 0.7**2) / 2)


def test_a_decreasing_step_gets_the_limiting_verdict(lab):
    result = example3(lab, "cloud.delay=100", 'alpha={"scale":1,"offset":20}', "steps=10")
    assert result["stable"] and result["noise_floor"] == 0
    assert result["stable_delays"] == [[0, result["up_to"]]]
    assert result["dde"]["wrongly_unstable"] == []
    assert example3(lab, 'alpha={"scale":1,"power":2}', "steps=10")["stable"] is None


def test_a_varying_delay_is_named_and_is_the_simulated_mean(lab):
    assert example3(lab, 'cloud.delay={"uniform":[130,190]}')["cloud"]["delay"] == 160
    jitter = "cloud.latency=delay 160ms 15ms distribution normal"
    overrides = ("tick=1ms", "cloud.delay=measured", jitter)
    result = example3(lab, *overrides)
    simulated = lab.json("simulate", "example3", "--paths", 8, *sets(*overrides))
    assert "in order" in result["cloud"]["assumed"]
    assert result["cloud"]["delay"] == pytest.approx(simulated["cloud"]["delay"]["mean"], abs=1.5)
    assert result["stable"] is False


def test_auto_adds_delay_or_says_which_alpha_would_do(lab):
    auto = ("tick=1ms", "cloud.delay=auto", "cloud.latency=100ms")
    chosen = example3(lab, *auto)["cloud"]["delay"]
    simulated = lab.json("simulate", "example3", "--paths", 8, *sets(*auto))
    assert 143 <= chosen <= 173 and simulated["cloud"]["delay"]["max"] == chosen
    message = lab.refusal("simulate", "example3", *sets(*auto, "cloud.latency=200ms"))
    assert f"under {example3(lab, 'cloud.delay=200')['max_alpha']:.4g}" in message
    refusal = example3(lab, *auto, "cloud.latency=200ms")["refusal"]
    assert refusal.startswith("cloud.delay: no delay") and refusal in message
    assert refusal in lab.call("predict", "example3", *sets(*auto, "cloud.latency=200ms"))[0]


def test_simulate_agrees_on_random_systems(lab):
    misses = []  # in standard errors
    for seed in range(24):
        path = lab.write("random.json", {**random_scenario(seed), "seed": seed})
        simulated = lab.json("simulate", path, "--paths", 4000)
        expected = lab.json("predict", path, "--up-to", 0)["mean_square"]
        spread = math.hypot(simulated["standard_error"], 1e-9 * expected)
        misses.append((simulated["mean_square"] - expected) / spread)
    assert max(map(abs, misses)) < 4 and 0.5 < np.std(misses) < 1.5


def test_simulate_agrees_under_every_kind_of_noise(lab):
    overrides = sets(
        "cloud.delay=20",
        "steps=200",
        "problem.b=[1,2]",
        'mobile.noise={"std":0.3,"relative":0.2}',
        'cloud.noise={"std":2,"correlation":0.8,"bias":1}',
    )
    simulated = lab.json("simulate", "example3", "--paths", 4000, *overrides)
    expected = lab.json("predict", "example3", *overrides)["mean_square"]
    assert abs(simulated["mean_square"] - expected) < 4 * simulated["standard_error"]


def test_a_run_shows_the_prediction_beside_its_figures(lab):
    output = lab.call("run", "example1", "-o", "out")[0]
    assert "predicted   stable, growth -0.05194" in output and "noise floor 0.04477" in output


def read_table(path):
    with open(path) as file:
        return np.array(list(csv.reader(file))[1:], dtype=float)


def test_the_files_hold_the_locus_the_growth_and_the_trajectory(lab):
    lab.call("predict", "example3", "-o", "out")
    tau, real, imaginary = read_table(lab.folder / "out/roots.csv").T
    root = real + 1j * imaginary
    undelayed = (root + 0.075) ** 2 + 1
    delayed = 0.3 * np.exp(-root * tau) * (0.075**2 + 0.075 * root + 1)
    assert np.abs(undelayed - delayed).max() < 1e-10  # the paper's (27)
    assert root[np.isclose(tau, 5)][0] == pytest.approx(0.0456935274 + 0.9884124230j, abs=1e-10)
    assert len(set(tau)) == 601 and len(tau) > 3 * 601

    delay, _, growth, dde_growth = read_table(lab.folder / "out/growth.csv").T
    assert list(delay[growth < 0]) == [*range(63), *range(143, 174)]
    assert dde_growth[160] == pytest.approx(0.05 * -0.0371923083)
    assert (lab.folder / "out/trajectory.csv").read_text().startswith("n,t,theta_0,theta_1\n")
    assert list(read_table(lab.folder / "out/trajectory.csv")[0]) == [0, 0, 10, 0]
    assert "out" in lab.refusal("predict", "example3", "-o", "out")


def test_the_iterates_approach_the_trajectory_in_proportion_to_alpha(lab):
    gaps = []
    for steps in (2000, 4000):
        settings = f"steps={steps}", f"alpha={10 / steps}", f"cloud.delay={steps // 5}"
        overrides = sets(*settings, "mobile.noise=null", "cloud.noise=null")
        lab.call("predict", "example3", *overrides, "--up-to", 0, "-o", steps)
        theta = lab.json("simulate", "example3", "--paths", 1, *overrides)["theta"]
        gaps.append(math.dist(theta, read_table(lab.folder / f"{steps}/trajectory.csv")[-1, 2:]))
    assert gaps[0] / gaps[1] == pytest.approx(2, rel=0.02)


def test_extreme_scales_are_answered_or_refused_by_their_cause(lab):
    plain = lab.json("predict", "example1", *sets("problem.A=-1", "alpha=0.1"))
    for scale in 1e-58, 1e58:
        scaled = sets(f"problem.A={-scale}", f"alpha={0.1 / scale}")
        result = lab.json("predict", "example1", *scaled)
        assert result["stable_delays"] == plain["stable_delays"] == [[0, 15]]
        assert result["max_alpha"] * scale == pytest.approx(2 * math.sin(math.pi / 18))
        assert result["noise_floor"] * scale**2 == pytest.approx(plain["noise_floor"])
    for overrides, cause in [
        (("problem.A=-1e-200", "alpha=1e199"), "Jacobian is 1e-200"),
        (("problem.A=-1e200", "alpha=1e-201"), "Jacobian is 1e+200"),
        (("alpha=1e199",), "alpha · |gain · Jacobian| is 2.5e+199"),
    ]:
        assert cause in lab.refusal("predict", "example1", *sets(*overrides))
    far = lab.json("predict", "example1", *sets("problem.b=1e200"))
    assert far["noise_floor"] == pytest.approx(0.0447731092)
    loud = lab.json("predict", "example1", *sets("cloud.noise.std=1e200"))
    assert "noise is too large" in loud["reasons"]["noise_floor"]


def test_a_problem_past_the_limits_points_to_simulate(lab):
    scenario = {"problem": {"type": "linear", "A": np.eye(301).tolist()}, "alpha": 1, "steps": 1}
    path = lab.write("big.json", {**scenario, "cloud": {}})
    assert "lagloop simulate" in lab.refusal("predict", path)
    too_long = sets("alpha=1", "cloud.delay=10000000")
    assert "lagloop simulate" in lab.refusal("predict", "example3", *too_long)
    assert "--up-to" in lab.refusal("predict", "example3", "--up-to", "-1")
