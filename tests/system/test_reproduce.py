"""`lagloop reproduce`: its claims hold, they can fail, and its page shows them."""
import json
import math

import pytest
from harness import SANITIZED, Lab, RunFolder, sets

TOPICS = "figures lemma1 lemma2 theorem1 example2 example3 processes jitter bias td slips".split()


def claims_of(result):
    return [claim for topic in result["topics"] for claim in topic["claims"]]


def holds(claim):
    measured, expected = claim["measured"], claim["expected"]
    if measured is None:
        return False
    return {
        "within": lambda: abs(measured - expected) <= claim["tolerance"],
        "below": lambda: measured < expected,
        "above": lambda: measured > expected,
        "equal": lambda: measured == expected,
    }[claim["relation"]]()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The folder, and what is stored in it."""
    lab = Lab(tmp_path_factory.mktemp("reproduce"))
    lab.write("example1", "a file of this name must not be taken for the built-in scenario")
    printed = lab.json("reproduce", "-o", "out")
    stored = json.loads((lab.folder / "out/reproduce.json").read_text())
    assert claims_of(printed) == claims_of(stored)
    return lab.folder / "out", stored


def curve(stored, title, name):
    figures = [figure for topic in stored["topics"] for figure in topic["figures"]]
    (figure,) = [figure for figure in figures if figure["title"] == title]
    (series,) = [series for series in figure["series"] if series["name"] == name]
    return dict(zip(series["x"], series["y"]))


def test_every_claim_holds(whole):
    _, stored = whole
    assert [topic["name"] for topic in stored["topics"] if topic["claims"]] == TOPICS
    assert [claim for claim in claims_of(stored) if not (claim["pass"] and holds(claim))] == []
    assert (stored["passed"], stored["failed"]) == (len(claims_of(stored)), 0)


def test_the_curves_have_known_values(whole):
    _, stored = whole
    measured = curve(stored, "Theorem 1", "measured")
    for epsilon, distance in {0.01: 0.0049630, 0.1: 0.0466805, 0.3: 0.1254188}.items():
        limit = curve(stored, "Theorem 1", "the exact limit")[epsilon]
        assert limit == pytest.approx(distance, abs=1e-7)
        assert measured[epsilon] == pytest.approx(distance, abs=3e-4)
    title = "Case 2: the largest stable step size"
    assert curve(stored, title, "α∘")[10] == pytest.approx(1.0137249857, abs=1e-9)
    assert curve(stored, title, "the iteration")[2] == pytest.approx(0.8284271247, abs=1e-9)
    # x' = -2.5 x(t - 0.4) + noise keeps (1 + sin 1) / (5 cos 1) of the noise's variance.
    variance = 0.001 * 0.5 * (1 + math.sin(1)) / (5 * math.cos(1))
    rms = curve(stored, "The RMS error", "measured")[0.001]
    assert rms == pytest.approx(math.sqrt(variance), rel=0.02)


def test_the_jitter_map_follows_the_mean_delay(whole):
    """In order, a reply can be used only once every earlier one has arrived."""
    (topic,) = [topic for topic in whole[1]["topics"] if topic["name"] == "jitter"]
    drawn = topic["figures"][0]["map"]
    checked = 0
    for jitter, row in zip(drawn["y"], drawn["z"]):
        span = int(2 * jitter)
        arrived = [math.prod(age / span for age in range(k, span)) for k in range(1, span)]
        added = sum(1 - chance for chance in arrived) - jitter
        for latency, stable in zip(drawn["x"], row):
            inside = min(latency + added - 143, 173 - latency - added)
            if abs(inside) > 1:
                assert stable == (inside > 0), (latency, jitter)
                checked += 1
    assert checked >= 80


def test_the_runs_are_real_and_the_paths_are_simulates(whole, lab):
    folder, stored = whole
    run = RunFolder(folder / "runs/delay-160")
    assert run.end["cloud"]["rtt"]["median"] > 0
    assert curve(stored, "Stable, unstable, and stable again", "d = 160")[4000] == (
        run.records("step")[-1]["error"]
    )
    first_path = stored["topics"][0]["figures"][2]["series"][0]["y"]
    assert [first_path[-1]] == lab.json("simulate", "example1", *sets("cloud.noise.std=0.05"))[
        "theta"
    ]


@pytest.mark.parametrize(
    "topic, change",
    [
        ("figures", "cloud.gain=0.5"),
        ("lemma1", "cloud.gain=1.001"),
        ("example2", "cloud.gain=1.001"),
        ("example3", "cloud.gain.1.1=-0.301"),
        ("example3", "cloud.gain=0"),
        ("processes", "mobile.delay=1"),
        ("slips", "cloud.gain=0.9"),
        *[
            pytest.param(*case, marks=pytest.mark.skipif(SANITIZED, reason="long arithmetic"))
            for case in [
                ("lemma2", "cloud.noise.correlation=0.99"),
                ("theorem1", "cloud.noise.bias=0.2"),
                ("jitter", "cloud.gain.1.1=-0.2"),
                ("bias", "cloud.noise.bias=0.05"),
                ("td", "problem.lambda=0.5"),
            ]
        ],
    ],
)
def test_another_system_fails_the_claims(lab, topic, change):
    result = lab.json("reproduce", topic, *sets(change), status=1)
    assert [claim["pass"] for claim in claims_of(result)] == list(map(holds, claims_of(result)))
    assert result["failed"] == sum(not claim["pass"] for claim in claims_of(result)) > 0


def test_the_summary_names_what_failed(lab):
    output, _ = lab.call("reproduce", "lemma1", *sets("cloud.gain=2"), status=1)
    assert output.startswith("3 of 6 claims fail.")
    assert "Expected 0.6283185307 ± 1e-09, measured 0.3141592654." in output


def test_bad_input_and_earlier_results_are_refused(lab):
    assert 'did you mean "lemma1"' in lab.refusal("reproduce", "lema1")
    assert "unknown key" in lab.refusal("reproduce", *sets("sed=2"))
    assert "`steps`" in lab.refusal("reproduce", "lemma2", *sets("steps=1e9"))
    assert not list(lab.folder.iterdir())
    lab.call("reproduce", "lemma1", "-o", "out")
    assert "already holds" in lab.refusal("reproduce", "lemma1", "-o", "out")


def test_the_page_shows_each_claim_and_figure(whole, browser):
    folder, stored = whole
    browser.open(folder)
    assert browser.text("h1") == f"All {stored['passed']} claims hold."
    text = browser.text()
    assert all(claim["statement"] in text for claim in claims_of(stored))
    titles = {figure["title"] for topic in stored["topics"] for figure in topic["figures"]}
    assert set(browser.plots()) == titles
    assert [url for url in browser.requests() if not url.startswith("file:")] == []


def test_the_page_shows_failures_and_keeps_text_as_text(lab, browser):
    note = "</script><b>bold</b>"
    changes = sets("cloud.gain=2", f"description={note}")
    lab.call("reproduce", "lemma1", *changes, "-o", "out", status=1)
    browser.open(lab.folder / "out")
    assert browser.text("h1") == "3 of 6 claims fail."
    assert browser.text().count("\tfail") == 3 and note in browser.text()
