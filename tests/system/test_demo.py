from harness import RunFolder, sets


def test_the_demo_is_stable_unstable_and_stable_again(lab):
    *runs, auto = lab.json("demo")["runs"]
    expected = [(30, True), (100, False), (160, True)]
    assert len(runs) == len(expected)
    for run, (delay, stable) in zip(runs, expected):
        assert abs(run["cloud"]["delay"]["median"] - delay) <= 1
        assert run["stable"] is stable and (run["mean_square"] < 10) is stable
        assert RunFolder(lab.folder / run["folder"]).end["growth"] == run["growth"]

    held = auto["cloud"]["delay"]
    assert auto["latency"] == 0.1 and 150 < held["min"] == held["max"] < 170
    assert auto["stable"] and auto["mean_square"] < 10


def test_each_run_is_told_in_its_own_headline(lab):
    text = lab.call("demo", *sets("tick=100us", "steps=300"), "-o", "demo")[0]
    headlines = [RunFolder(path).end["headline"] for path in lab.folder.glob("demo/*/")]
    assert len(headlines) == 4
    assert all(line in text for headline in headlines for line in headline.splitlines())


def test_auto_says_which_alpha_would_do_when_no_delay_is_stable(lab):
    slow = ("example3", *sets("tick=1ms", "cloud.delay=auto", "cloud.latency=200ms"))
    alpha = float(lab.refusal("simulate", *slow).split("under ")[1].split(",")[0])
    assert "no delay of 20" in lab.refusal("run", *slow)
    assert lab.json("simulate", *slow, *sets(f"alpha={0.9 * alpha}"))["stable"]
