from harness import RunFolder


def test_the_demo_is_stable_unstable_and_stable_again(lab):
    runs = lab.json("demo")["runs"]
    expected = [(30, True), (100, False), (160, True)]
    assert len(runs) == len(expected)
    for run, (delay, stable) in zip(runs, expected):
        assert abs(run["cloud"]["delay"]["median"] - delay) <= 1
        assert run["stable"] is stable and (run["mean_square"] < 10) is stable
        assert RunFolder(lab.folder / run["folder"]).end["growth"] == run["growth"]
