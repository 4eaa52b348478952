"""Scenarios, overrides, latency words and traces, as people really write them."""
import json
import resource

import pytest
from harness import SANITIZED, sets

CLEAN = {
    "problem": {"type": "linear", "A": [[-1, 0.5], [0, -1]]},
    "alpha": 0.1,
    "steps": 100,
    "start": [1, 2],
    "cloud": {"delay": 2, "noise": {"std": 0.1}},
}
TEXT = json.dumps(CLEAN, indent=2)


def filled(lab, *overrides, scenario="example3"):
    return lab.run(scenario, "steps=1", *overrides).records("start")[0]["scenario"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("100", "1e2"),
        TEXT.replace('"delay": 2', '"delay": 2.0'),
        TEXT.replace('"alpha"', '"Alpha"').replace("linear", "LINEAR").replace("type", "Type"),
        TEXT.replace('"A"', '"a"').replace("cloud", "Cloud"),
        "// my run\n# of today\n" + TEXT.replace('"steps"', '/* "few", */ "steps"'),
        TEXT.replace("{", r'{"description": "a \",]\" \\", /* } */', 1).replace("\n}", ",/**/}"),
        TEXT.replace("0.1\n", "0.1, // std\n").replace("2\n", "2,\n"),
        TEXT.replace("{", '{"description": "see http://a/*b*/ #1,]", "mobile": null,', 1),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(lab, text):
    assert text != TEXT
    assert lab.run(lab.write("a.json", text)).bits == lab.run(lab.write("b.json", TEXT)).bits


@pytest.mark.parametrize(
    "content, words",
    [
        (TEXT.encode("utf-16"), ["UTF-8"]),
        (TEXT.replace('"steps"', "'steps'"), ["line 16", "double quotes"]),
        (TEXT.replace('"steps"', '"alpha"'), ["duplicate", "alpha"]),
        (TEXT.replace('"steps"', '"ALPHA": 1, "steps"'), ["ALPHA", "keep one"]),
        ("", ["line 1"]),
        ("[1]", ["an object"]),
        ("[" * 100000, ["depth"]),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(lab, content, words):
    message = lab.refusal("run", lab.write("mine.json", content).name)
    assert all(word in message for word in ["mine.json", *words]), message


@pytest.mark.parametrize(
    "override, words",
    [
        ("cloud.dealy=3", ["cloud.dealy", 'did you mean "delay"']),
        ("alhpa=3", ['did you mean "alpha"']),
        ("cloud.noise.sigma=1", ["cloud.noise.sigma", "std"]),
        ("problem.type=liner", ["problem.type", 'did you mean "linear"']),
        ("cloud.delay=2.5", ["cloud.delay", "whole number"]),
        ("cloud.delay=-1", ["cloud.delay", "from 0"]),
        ("cloud.delay=1e9", ["cloud.delay", "10000000"]),
        ("cloud.delay=100ms", ["cloud.delay", "latency"]),
        ("cloud.delay=[5,2]", ["cloud.delay", "lower first"]),
        ("cloud.delay=[2,5]", ["cloud.delay", "needs a tick"]),
        ("cloud.delay=measured", ["cloud.delay", "needs a tick"]),
        ("cloud.gain=[[1,0,0],[0,1,0]]", ["cloud.gain.0", "row of 2"]),
        ("cloud.gain.2.0=1", ["cloud.gain", "count from 0"]),
        ("problem.A=[[1,2]]", ["problem.A.0", "row of 1"]),
        ('problem.A.0.1="x"', ["problem.A.0.1", "a number"]),
        ("start=[1,2,3]", ["start", "list of 2"]),
        ("start=1e200", ["start", "1e100"]),
        ('start={"file":"none.f64"}', ["start.file", "none.f64"]),
        ("alpha=0", ["alpha", "above 0"]),
        ("alpha=0,5", ["alpha", "a number"]),
        ("alpha=null", ["alpha", "missing"]),
        ("alpha.power=1", ["alpha", "set it whole"]),
        ("steps=0", ["steps", "from 1"]),
        ("seed=9007199254740993", ["seed", "9007199254740991"]),
        ("tick=1", ["tick", "unit"]),
        ("cloud.latency=100", ["cloud.latency", "unit"]),
        ("cloud.latency=delay 100", ["cloud.latency", "unit"]),
        ("cloud.latency=100ms 10", ["cloud.latency", "unit"]),
        ("cloud.latency=100ms distribtion normal", ['did you mean "distribution"']),
        ("cloud.latency=100ms 1ms distribution gauss", ["distribution", "normal"]),
        ("cloud.latency=delay 100ms loss 1%", ["cloud.latency", "loss", "--netem", "udp"]),
        ("cloud.noise.correlation=1", ["correlation", "below 1"]),
        ("cloud..delay=1", ["malformed"]),
        ("cloud.delay", ["KEY=VALUE"]),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_remedy(lab, override, words):
    lab.write("mine.json", TEXT.replace('"delay"', '"gain": [[1,0],[0,1]], "delay"'))
    message = lab.refusal("run", "mine.json", "--set", override)
    assert all(word in message for word in ["mine.json", *words]), message
    assert not (lab.folder / "runs").exists()


def test_mistaken_commands_get_a_suggestion(lab):
    assert 'did you mean "simulate"' in lab.refusal("simulte")
    assert 'did you mean "example3"' in lab.refusal("run", "exampl3")
    assert "No such file" in lab.refusal("run", "none.json")
    assert "SCENARIO" in lab.refusal("run")
    assert "whole number" in lab.refusal("simulate", "example1", "--paths", "0")
    assert "no evaluator" in lab.refusal("run", "example1", "--set", "cloud=null")


@pytest.mark.parametrize("command", ["run", "simulate"])
def test_a_size_that_would_not_fit_is_refused_under_a_cap_on_memory(lab, command):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    huge = sets("problem.dimension=1e6", "cloud.delay=1e6")
    message = lab.refusal(command, "example2", *huge, preexec_fn=None if SANITIZED else cap)
    assert "GB" in message and "problem.dimension" in message


def test_an_endless_file_is_refused(lab):
    assert "over the limit" in lab.refusal("run", "/dev/zero")


def test_overrides_reach_into_lists_words_and_missing_objects(lab):
    scenario = filled(
        lab,
        "cloud.gain.1.1=-.2",
        "cloud.latency=1ms",
        "cloud.latency.jitter=5us",
        "mobile.noise=null",
        "mobile.latency.delay=2 ms",
        "description=a=b",
    )
    assert scenario["cloud"]["gain"] == [[0, 0], [0, -0.2]]
    assert scenario["cloud"]["latency"]["delay"] == "1ms"
    assert scenario["cloud"]["latency"]["jitter"] == "5us"
    assert "noise" not in scenario["mobile"] and scenario["description"] == "a=b"
    assert filled(lab, scenario=lab.write("again.json", scenario)) == scenario


@pytest.mark.parametrize(
    "words",
    [
        "delay 1.5ms 200us 25% distribution normal",
        "netem delay 1500 us 0.2 ms 25 % distribution normal",
        "DISTRIBUTION normal  1.5MS 200usec 25%",
    ],
)
def test_netem_words_mean_the_object(lab, words):
    expected = {"delay": "1500us", "jitter": "200us", "correlation": 0.25, "distribution": "normal"}
    assert filled(lab, f"cloud.latency={words}")["cloud"]["latency"] == expected
