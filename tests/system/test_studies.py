"""Held-out figures, virtual time, and sweeps over seeds."""
import json
import signal
import sys

import numpy as np
import pandas
import pytest
from harness import RunFolder, is_running, sets, wait_until
from selenium.webdriver.common.keys import Keys
from sklearn import datasets, metrics
from sklearn.linear_model import LogisticRegression

ONE_PATH = [("run",), ("simulate", "--paths", 1)]
each_command = pytest.mark.parametrize("command", ONE_PATH, ids=lambda words: words[0])
# θ[n] = 0.9^n
DECAY = {"problem": {"type": "linear", "A": [[-1]]}, "alpha": 0.1, "steps": 20, "start": 1}
DECAY |= {"cloud": {"delay": 0}, "evaluate_every": 6}
PRELUDE = """import json, os, struct, sys, time
def requests():
    while data := sys.stdin.buffer.read(16):
        yield struct.unpack("<qd", data)
def say(**numbers):
    print(json.dumps(numbers), flush=True)
"""
ECHO = "for n, x in requests():\n say(step=n, x=x)"


def script(lab, body):
    return f"{sys.executable} -S {lab.write('score.py', PRELUDE + body)}"


def scored(lab, body, *overrides):
    return lab.write("decay.json", DECAY), "--evaluate", script(lab, body), *sets(*overrides)


def table(path):
    return pandas.read_csv(path, float_precision="round_trip")


def held_out(lab, loss, suffix="csv"):
    """A scenario in a folder of its own, and the test rows."""
    load = {"squared": datasets.load_diabetes, "logistic": datasets.load_breast_cancer}
    x, y = load.get(loss, datasets.load_iris)(return_X_y=True)
    for name, rows in ("train", slice(0, None, 2)), ("test", slice(1, None, 2)):
        path = lab.write(f"study/{name}.{suffix}", "")
        if suffix == "csv":
            frame = pandas.DataFrame(x[rows]).add_prefix("x").assign(y=y[rows])
            frame[frame.columns[:: 1 if name == "train" else -1]].to_csv(path, index=False)
        else:
            datasets.dump_svmlight_file(x[rows], y[rows], str(path), zero_based=False)
    problem = {"type": "regression", "loss": loss, "l2": 0.05}
    problem |= {"data": f"train.{suffix}", "test": f"test.{suffix}"}
    scenario = {"problem": problem, "alpha": 0.05, "steps": 200, "cloud": {"delay": 2, "batch": 4}}
    return lab.write("study/scenario.json", scenario), x[1::2], y[1::2]


def sklearn_figures(loss, weights, x, y):
    if loss == "squared":
        guesses = x @ weights[:-1, 0] + weights[-1, 0]
        return {"test_loss": metrics.mean_squared_error(y, guesses) / 2}
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = weights[:-1].T, weights[-1], np.unique(y)
    test_loss = metrics.log_loss(y, model.predict_proba(x))
    return {"test_loss": test_loss, "test_accuracy": model.score(x, y)}


@each_command
@pytest.mark.parametrize(
    "loss, suffix",
    [("squared", "csv"), ("logistic", "csv"), ("softmax", "csv"), ("softmax", "svm")],
)
def test_the_test_figures_are_scikit_learns_on_the_same_weights(lab, command, loss, suffix):
    scenario, x, y = held_out(lab, loss, suffix)
    result = lab.json(*command, scenario, "-o", "out")
    weights = table(lab.folder / "out/weights.csv").iloc[:, 1:].to_numpy()
    expected = sklearn_figures(loss, weights, x, y)
    own = {key: value for key, value in result.items() if key.startswith("test_")}
    assert own == pytest.approx(expected, rel=1e-10)
    assert f"test loss {expected['test_loss']:.4g}" in result["headline"]
    assert result["data"]["test"]["rows"] == len(y)


def test_a_prediction_has_the_test_figures_of_scikit_learns_own_fit(lab):
    scenario, x, y = held_out(lab, "softmax")
    train = table(lab.folder / "study/train.csv").to_numpy()

    def scaled(rows):  # lagloop's penalty takes in the intercept
        return np.c_[(rows - train[:, :-1].mean(0)) / train[:, :-1].std(0), np.ones(len(rows))]

    model = LogisticRegression(C=1 / (0.05 * len(train)), fit_intercept=False, tol=1e-8)
    model.set_params(solver="newton-cg").fit(scaled(train[:, :-1]), train[:, -1])
    result = lab.json("predict", scenario)
    assert result["test_accuracy"] == pytest.approx(model.score(scaled(x), y))
    expected = metrics.log_loss(y, model.predict_proba(scaled(x)))
    assert result["test_loss"] == pytest.approx(expected, rel=1e-6)


def test_a_test_file_that_does_not_fit_is_refused(lab):
    scenario, *_ = held_out(lab, "softmax")
    lab.write("other.csv", "x0,x1,y\n1,2,0\n")
    errors = lab.refusal("simulate", scenario, *sets("problem.test=other.csv"))
    assert all(words in errors for words in ("problem.test", "other.csv", "x2"))
    assert "evaluate_every" in lab.refusal("simulate", scenario, *sets("evaluate_every=0"))


def test_an_ensembles_metrics_are_the_mean_and_standard_error_of_its_paths(lab):
    words = scored(lab, ECHO, "cloud.noise.std=1", "tick=2ms")
    results = [
        lab.json("simulate", *words, "--paths", 70, "--keep", 70, "--threads", n, "-o", f"out{n}")
        for n in (1, 2)
    ]
    series = table(lab.folder / "out2/metrics.csv").set_index("n")
    assert series.equals(table(lab.folder / "out1/metrics.csv").set_index("n"))
    assert list(series.index) == list(series["metrics.step"]) == [0, 6, 12, 18, 20]
    assert list(series.t) == pytest.approx(0.002 * series.index)
    paths = table(lab.folder / "out2/paths.csv").groupby("n").theta_0
    assert list(series["metrics.x"]) == pytest.approx(list(paths.mean()[series.index]))
    errors = series["standard_errors.metrics.x"]
    assert list(errors) == pytest.approx(list(paths.sem()[series.index]))
    for result in (*results, lab.json("simulate", *words, "--paths", 70)):
        assert result["metrics"] == {"step": 20, "x": series["metrics.x"][20]}
        assert result["standard_errors"]["metrics"]["x"] == errors[20]
        assert result["virtual_seconds"] == pytest.approx(0.04)


@pytest.mark.parametrize(
    "overrides, time_of",
    [
        ((), lambda n: 0 * n),
        (("tick=2ms",), lambda n: 2 * n),
        (("cloud.latency=7ms", "cloud.compute=3ms"), lambda n: 10 * n),
        (("cloud.latency=9ms", "cloud.delay=2"), lambda n: 9 * np.ceil(n / 3)),
        (("cloud.latency=9ms", 'cloud.delay={"cycle": [0]}', "tick=1ms"), lambda n: 9 * n),
        (("tick=2ms", "cloud.delay=measured", "cloud.latency=1ms"), lambda n: 2 * n),
        (
            ("tick=2ms", 'cloud.latency={"delay": "10ms", "outages": [["45ms", "1s"]]}'),
            lambda n: np.where(n <= 5, 10 * n, 1010 + 10 * (n - 6)),
        ),
        (
            ("tick=2ms", "cloud.delay=[0,1]", "cloud.latency=10ms"),
            lambda n: 10 * (n // 2) + 2 * (n % 2),
        ),
        (
            ("tick=2ms", "cloud.delay=[0,50]", "cloud.compute=5ms", "cloud.late=skip"),
            lambda n: 2 * n,
        ),
    ],
)
def test_every_series_has_the_virtual_time(lab, overrides, time_of):
    lab.call("simulate", lab.write("decay.json", DECAY), *sets(*overrides), "--paths", 3, "-o", "o")
    for name in "moments", "paths":
        series = table(lab.folder / f"o/{name}.csv")
        assert list(1000 * series.t) == pytest.approx(list(time_of(series.n)))


def test_a_loop_that_waits_for_jitter_takes_the_sum_of_its_round_trips(lab):
    overrides = sets("cloud.latency=10ms 6ms", "steps=30")
    lab.call("simulate", lab.write("decay.json", DECAY), *overrides, "--keep", 1000, "-o", "out")
    ends = 1000 * table(lab.folder / "out/paths.csv").query("n == 30").t
    deviation = np.sqrt(30 * 12**2 / 12)
    assert ends.mean() == pytest.approx(300, abs=4 * deviation / np.sqrt(1000))
    assert ends.std() == pytest.approx(deviation, rel=0.1)
    assert table(lab.folder / "out/moments.csv").t.iloc[-1] == pytest.approx(ends.mean() / 1000)


def test_simulate_says_whose_compute_time_it_leaves_out(lab):
    scenario = {**DECAY, "problem": {"type": "program", "dimension": 1}, "mobile": {"delay": 0}}
    body = "for k, x in requests():\n os.write(1, struct.pack('<dd', -x, x))"
    words = "simulate", lab.write("own.json", scenario), "--program", script(lab, body), "--paths=1"
    assert "give `compute` to mobile, cloud" in lab.call(*words)[0]
    assert lab.json(*words, *sets("cloud.compute=1ms"))["compute_left_out"] == ["mobile"]


FAULTS = {
    "exited with status 3": "sys.exit(3)",
    "not a JSON object": "for _ in requests():\n say(x=float('nan'))",
    'gave "x" a value that is no number': "for _ in requests():\n say(x='1')",
    "the limit is 32": "for _ in requests():\n say(**{f'm{i}': i for i in range(33)})",
    "a line of over": "print('x' * 100000)",
    "gave no reply in": "time.sleep(60)",
}


@each_command
@pytest.mark.parametrize("words", FAULTS)
def test_an_evaluation_that_fails_does_not_lose_the_result(lab, command, words):
    timeout = ["timeout=1s", "evaluate_every=20"] if "no reply" in words else []
    result = lab.json(*command, *scored(lab, FAULTS[words], *timeout))
    assert result["theta"] == pytest.approx([0.9**20]) and result["metrics"] is None
    assert words in result["reasons"]["metrics"] and words in result["scoring"]["failure"]


@each_command
def test_the_last_theta_is_scored_though_all_before_it_failed(lab, command):
    body = "for n, x in requests():\n n == 20 or sys.exit(1)\n say(x=x, **{'a b,\"': None})"
    result = lab.json(*command, *scored(lab, body), "-o", "out")
    assert result["metrics"] == {"x": pytest.approx(0.9**20), "a_b__": None}
    assert result["scoring"]["failed"] == 4
    lab.call("report", "out")


@each_command
def test_a_path_that_diverged_has_no_metrics(lab, command):
    result = lab.json(*command, *scored(lab, ECHO, "alpha=100"), "-o", "out")
    assert not any((result["metrics"] or {}).values())
    assert any("diverged" in why for key, why in result["reasons"].items() if "metrics" in key)


def test_a_run_logs_the_metrics_of_each_theta_with_its_own_time(lab):
    end = lab.json("run", *scored(lab, ECHO), "-o", "out")
    run = RunFolder(lab.folder / "out")
    steps, records = run.records("step"), run.records("metrics")
    assert [record["n"] for record in records] == [0, 6, 12, 18, 20]
    for record in records:
        step = steps[record["n"]]
        assert record["t"] == step["t"]
        assert record["metrics"] == {"step": step["n"], "x": step["theta"][0]}
    assert end["metrics"] == records[-1]["metrics"] and "scoring" not in end
    assert lab.json("replay", "out")["identical"]


def test_scoring_that_falls_behind_skips_and_never_holds_the_loop_up(lab):
    """Its first answer comes only once the run has made its last step."""
    body = "while not os.path.exists('out/theta.f64'):\n time.sleep(0.01)\n" + ECHO
    words = scored(lab, body, "steps=5000", "evaluate_every=1")
    output, errors = lab.call("run", *words, "-o", "out")
    run = RunFolder(lab.folder / "out")
    steps = [record["n"] for record in run.records("metrics")]
    assert len(steps) + run.end["scoring"]["skipped"] == 5001 and len(steps) <= 129
    assert steps[0] == 0 and steps[-1] == 5000 and 0 < min(np.diff(steps))
    assert max(np.diff(steps)) < 200
    assert run.events() == ["scoring_skipped"] and "skipped" in output and "behind" in errors


def test_an_interruption_ends_the_evaluation_and_resume_scores_the_rest(lab):
    body = "print(os.getpid(), file=sys.stderr, flush=True)\ntime.sleep(600)"
    overrides = "tick=10ms", "steps=200", "evaluate_every=100", "timeout=1h"
    process = lab.start("run", *scored(lab, body, *overrides), "-o", "out")
    pid = int(process.stderr.readline())
    process.send_signal(signal.SIGINT)
    assert "--evaluate" in lab.finish(process, 130)[0]
    wait_until(lambda: not is_running(pid), "the command to end")
    assert lab.json("resume", "out", "--evaluate", script(lab, ECHO))["metrics"]["step"] == 200


def rows_of(folder):
    return [json.loads(line) for line in (folder / "sweep.jsonl").read_text().splitlines()]


@each_command
def test_a_repeated_cell_has_the_mean_and_standard_error_of_its_seeds(lab, command):
    scenario, *_ = held_out(lab, "softmax")
    words = scenario, "--vary", "alpha=0.002,0.1", "--with", *command, *sets("seed=4")
    summary = lab.json("sweep", *words, "--repeat", 3, "-o", "out")
    rows = rows_of(lab.folder / "out")
    for row in rows:
        alone = pandas.DataFrame(
            lab.json("simulate", scenario, "--paths=1", *sets(f"seed={n}", f"alpha={row['alpha']}"))
            for n in (4, 5, 6)
        )
        for key in "test_loss", "test_accuracy", "loss", "mean_square":
            assert row[key] == pytest.approx(alone[key].mean())
            assert row["standard_errors"][key] == pytest.approx(alone[key].sem())
        assert row["standard_error"] == pytest.approx(alone.mean_square.sem())
    assert summary["best_by"] == "test_loss" and summary["best"]["alpha"] == 0.1
    assert "standard_errors.test_loss" in table(lab.folder / "out/sweep.csv")
    assert "--repeat" in lab.refusal("sweep", *words, "--repeat", 4, "-o", "out")


def test_a_cell_that_diverges_on_one_seed_has_diverged(lab):
    problem = {"type": "expression", "f": ["x0^3 - x0"]}
    scenario = lab.write("well.json", {**DECAY, "problem": problem, "steps": 300})
    words = scenario, *sets('start={"uniform": [-1.5, 1.5]}'), "--with=simulate", "--paths=1"
    lab.call("sweep", *words, "--vary", "seed=1:8", "-o", "each")
    assert {row["verdict"] for row in rows_of(lab.folder / "each")} == {"stable", "diverged"}
    summary = lab.json("sweep", *words, "--vary", "alpha=0.1", "--repeat", 8, "-o", "all")
    (row,) = rows_of(lab.folder / "all")
    assert row["verdict"] == "diverged" and row["mean_square"] is None and summary["best"] is None


def test_cells_are_ranked_on_any_figure_and_ranked_afresh_with_no_work(lab):
    body = "for n, x in requests():\n say(x=x, accuracy=-abs(x - 0.1))"
    words = "sweep", *scored(lab, body), "--vary=alpha=0.01,0.1,0.5,3", "--with=simulate"
    words = *words, "-o", "out", "--paths=1"

    def best(*options):
        summary = lab.json(*words, *options)
        return summary["best"]["alpha"], summary["best_by"], summary["computed"]

    assert best() == (0.1, "metrics.accuracy", 4)
    assert best("--best-by", "metrics.x") == (0.5, "metrics.x", 0)
    assert best("--best-by=-x") == (0.01, "metrics.x", 0)  # the unstable cell's is higher still
    assert "the highest metrics.x" in (lab.folder / "out/report.html").read_text()
    assert best("--best-by=-cloud.delay.mean") == (0.5, "cloud.delay.mean", 0)
    assert "no cell has that figure" in lab.refusal(*words, "--best-by", "acuracy")


def test_repeat_is_refused_where_it_would_do_nothing(lab):
    words = "sweep", "example3", "--repeat", 2
    assert "--with simulate" in lab.refusal(*words, "--vary", "alpha=0.1")
    assert "--vary seed" in lab.refusal(*words, "--vary", "seed=1,2", "--with", "simulate")


def against_time(browser, title):
    """That plot's curves, once the reader has chosen time."""
    browser.find("select").send_keys(Keys.DOWN)
    plot = f"document.querySelector('.plot[aria-label^={json.dumps(title)}]')"
    browser.script(f"{plot}.scrollIntoView()")
    wait_until(lambda: browser.plots()[title]["layout"]["xaxis"]["title"]["text"] != "step", "it")
    assert browser.plots()[title]["layout"]["xaxis"]["title"]["text"] == "time (s)"
    return browser.plots()[title]["data"]


def test_a_report_compares_runs_against_time_with_bands_over_seeds(lab, browser):
    words = scored(lab, ECHO, "cloud.noise.std=1", "tick=1ms")
    lab.call("sweep", *words, "--vary=alpha=0.1,0.5", "--with=run", "--repeat=3", "-o", "out")
    lab.call("report", "out/cells/0", "out/cells/1", "-o", "both")
    browser.open(lab.folder / "both")
    curves = against_time(browser, "metrics.x")
    assert [each["name"] for each in curves[2::3]] == [f"out/cells/{n} (3 seeds)" for n in (0, 1)]
    runs = map(RunFolder, (lab.folder / "out/cells/1").iterdir())
    steps = pandas.json_normalize([each for run in runs for each in run.records("metrics")])
    x, times = steps.groupby("n")["metrics.x"], steps.groupby("n").t.mean()
    for curve, sign in zip(curves[3:], (-1, 1, 0)):
        assert curve["y"] == pytest.approx(list(x.mean() + 2 * sign * x.sem()))
        assert curve["x"] == pytest.approx(list(times))

    browser.open(lab.folder / "out")
    (curve,) = browser.plots()["Metrics.x against alpha"]["data"]
    rows = rows_of(lab.folder / "out")
    assert curve["y"] == [row["metrics"]["x"] for row in rows]
    assert curve["error_y"]["array"] == [row["standard_errors"]["metrics"]["x"] for row in rows]


def test_an_ensembles_report_has_its_test_figures_in_virtual_time(lab, browser):
    scenario, *_ = held_out(lab, "softmax")
    lab.call("simulate", scenario, *sets("cloud.latency=9ms 3ms"), "--paths=8", "-o", "out")
    lab.call("report", "out")
    browser.open(lab.folder / "out")
    low, _, middle = against_time(browser, "Test loss")
    series = table(lab.folder / "out/metrics.csv")
    assert middle["x"] == pytest.approx(list(series.t)) and middle["y"] == list(series.test_loss)
    errors = series["standard_errors.test_loss"]
    assert low["y"] == pytest.approx(list(series.test_loss - 2 * errors))
