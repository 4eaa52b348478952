"""What --netem does on any kernel. slow/test_guest.py has the rest, on one that has netem."""
import pytest
from harness import sets
from hosts import needs_namespaces, succeeds_on_a_new_host

RUN = ("run", "example3", "--netem", "-o", "out")
REMEDY = "leave --netem out, and lagloop injects the latency"


@needs_namespaces
def test_it_runs_or_else_says_that_the_kernel_has_no_netem(lab):
    command = (*RUN, *sets("steps=200", "cloud.latency=20ms"))
    if succeeds_on_a_new_host("tc qdisc add dev lo root netem"):
        cloud = lab.json(*command)["cloud"]
        assert cloud["network"]["median"] >= 0.0199 and cloud["netem"]["drops"] == 0
    else:
        message = lab.refusal(*command)
        assert "this kernel has no netem" in message and REMEDY in message
        assert not (lab.folder / "out").exists()


@needs_namespaces
def test_without_privilege_it_points_to_injected_latency(lab):
    # A user whom its namespace does not map has no powers, and may make no further one.
    message = lab.refusal(*RUN, prefix=("unshare", "--user"))
    assert "may not make network namespaces" in message and REMEDY in message


@pytest.mark.parametrize(
    "words, for_tc",
    [
        ("10ms slot distribution normal 5ms 1ms", "slot distribution normal 5ms 1ms"),
        ("10ms 1ms slot 5ms distribution normal", "slot 5ms"),
        ("10ms seed 7", "seed 7"),
        ("loss 1% delay 10ms ecn", "ecn"),
        ("10ms drop 1% ecn", "ecn"),
    ],
)
def test_words_that_only_the_kernel_knows_are_kept_for_it(lab, words, for_tc):
    message = lab.refusal("run", "example3", *sets(f"cloud.latency={words}"))
    assert f'only real packets can honour "{for_tc}"' in message


@pytest.mark.parametrize(
    "options, expected",
    [
        (("--cloud", "127.0.0.1:1"), "starts its own evaluators"),
        (("--listen", "127.0.0.1:0"), "starts its own evaluators"),
        (sets("cloud.latency.trace=trace.txt"), "cloud.latency: netem cannot play a trace"),
        (sets("cloud.latency=loss 1%; touch made"), 'cloud.latency: "loss 1%; touch made" holds'),
        (sets("cloud.latency=10s 2.2s"), "cloud.latency: netem takes a jitter of at most 2.147 s"),
        (sets("mobile.latency.packets=distribution ../x"), "mobile.latency: "),
    ],
)
def test_what_netem_cannot_do_is_refused(lab, options, expected):
    lab.write("trace.txt", "10\n20\n")
    assert expected in lab.refusal(*RUN, *options)
    assert [path.name for path in lab.folder.iterdir()] == ["trace.txt"]


def test_a_run_cannot_change_to_netem_half_way(lab):
    process, folder = lab.start_run("example3", "tick=1ms", "steps=1e6")
    folder.wait_for_lines(10)
    process.terminate()
    lab.finish(process, status=130)
    assert "began without it" in lab.refusal("resume", folder.path, "--netem")
