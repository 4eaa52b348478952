import json
import struct

import pytest

JITTER = ("tick=200us", "steps=1500", "cloud.latency=8ms 5ms")


@pytest.mark.parametrize(
    "overrides",
    [
        ["log_every=1000", "mobile.noise.correlation=0.9", 'start={"uniform":[-1,2]}'],
        ['cloud.delay={"uniform":[130,190]}', "log_every=7"],
        [*JITTER, "cloud.delay=measured", "mobile.delay=[0,2]", "log_every=400"],
        [*JITTER, "cloud.delay=[10,50]", "cloud.use=each", "log_every=400"],
        ["alpha=1"],
    ],
)
def test_a_replay_has_the_bits_of_the_run(lab, overrides):
    run = lab.run("example3", *overrides)
    replay = lab.json("replay", run.path)
    assert replay["identical"] and replay["theta"] == run.theta
    assert replay["records"] == len(run.records("step"))
    lines = [json.dumps(record, sort_keys=True) + "\n" for record in run.records()]
    run.telemetry.write_text("".join(lines))
    assert lab.json("replay", run.path) == replay


def test_each_reply_is_used_once_within_its_bounds(lab):
    steps = lab.run("example3", *JITTER, "cloud.delay=[10,1000]", "cloud.use=each").records("step")
    newest = -11
    for step in steps[1:]:
        newest += step["cloud_count"]
        assert 10 <= step["n"] - 1 - newest <= 1000
        assert step["cloud_delay"] == (step["n"] - 1 - newest if step["cloud_count"] else None)
    assert max(step["cloud_count"] for step in steps[1:]) > 1


def test_a_replay_needs_no_trace_file(lab):
    trace = lab.write("link.txt", "3\n9\n4\n")
    run = lab.run("example3", *JITTER[:2], "cloud.delay=measured", f"cloud.latency.trace={trace}")
    trace.unlink()
    assert lab.json("replay", run.path)["identical"]


def test_a_replay_refuses_a_changed_start_file(lab):
    start = lab.write("start.f64", struct.pack("2d", 1, 2))
    run = lab.run("example3", "steps=5", f'start={{"file":"{start}"}}')
    start.write_bytes(struct.pack("2d", 1, 3))
    assert "start.f64: has changed" in lab.refusal("replay", run.path)


def rewrite(run, index, **changes):
    records = run.records()
    records[index].update(changes)
    run.telemetry.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_a_replay_finds_one_changed_bit(lab):
    run = lab.run("example2", "problem.dimension=40", "steps=50")
    assert "theta" not in run.end and lab.json("replay", run.path)["identical"]
    bits = run.bits
    (run.path / "theta.f64").write_bytes(bytes([bits[0] ^ 1]) + bits[1:])
    assert lab.json("replay", run.path, status=1)["first_difference"]["in"] == "theta.f64"
    rewrite(run, 21, norm=run.records()[21]["norm"] * (1 + 2**-52))
    assert lab.json("replay", run.path, status=1)["first_difference"]["n"] == 20


@pytest.mark.parametrize(
    "index, changes, cause",
    [
        (0, {"format": 2}, "install a newer"),
        (0, {"format": None}, "restore the file"),
        (0, {"type": "step"}, "start record"),
        (5, {"cloud_delay": 11}, "line 6"),
        (5, {"cloud_count": 2}, "line 6"),
        (5, {"norm": "1"}, "line 6"),
        (5, {"n": 2}, "line 6"),
    ],
)
def test_damaged_telemetry_is_refused(lab, index, changes, cause):
    run = lab.run("example2", "steps=20")
    rewrite(run, index, **changes)
    assert cause in lab.refusal("replay", run.path)


def test_telemetry_that_an_editor_saved_still_replays(lab):
    run = lab.run("example2", "steps=20")
    text = run.telemetry.read_bytes().replace(b"\n", b"\r\n")
    run.telemetry.write_bytes(b"\xef\xbb\xbf" + text + b"\r\n")
    assert lab.json("replay", run.path)["records"] == 21
