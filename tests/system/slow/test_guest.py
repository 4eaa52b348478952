"""Real netem, in a guest whose kernel has it. in_guest.sh does the work for all of these."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy
import pytest
from harness import BIN, ROOT, RunFolder

STEADY = ["30ms", "100ms", "160ms"]  # the demo's
JITTERY = ["30ms 3ms", "100ms 2ms distribution normal", "160ms 5ms"]
WIDE_JITTER = "100ms 10ms distribution normal"

# With any rate, netem keeps packets in order. Without one, TCP backs off at random.
IN_ORDER = " rate 100gbit"

# The guest's clock counts instructions, so a busy host cannot make it late.
OWN_CLOCK = "-icount shift=0,sleep=off"


class Guest:
    def __init__(self, folder):
        self.folder = folder

    def text(self, name, status=0):
        """What a command printed: its output, or its errors if it was to fail."""
        errors = (self.folder / f"{name}.err").read_text()
        assert int((self.folder / f"{name}.status").read_text()) == status, errors
        return errors if status else (self.folder / f"{name}.out").read_text()

    def json(self, name):
        return json.loads(self.text(name))


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    programs, out = tmp_path_factory.mktemp("programs"), tmp_path_factory.mktemp("out")
    for program in BIN.glob("lagloop*"):
        shutil.copy(program, programs)
    programs.chmod(0o755)
    command = [
        ROOT / "tests/netem-guest.sh",
        programs,
        Path(__file__).with_name("in_guest.sh"),
        out,
    ]
    settings = {"GUEST_TOOLS": "setpriv", "GUEST_TIMEOUT": "900", "GUEST_QEMU_ARGS": OWN_CLOCK}
    jittery = [*JITTERY, WIDE_JITTER]
    real = ["real", WIDE_JITTER, *(latency + IN_ORDER for latency in jittery)]
    guests = [
        subprocess.Popen([*command, *half], env=os.environ | settings)
        for half in (real, ["injected", *STEADY, *jittery])
    ]
    assert [each.wait() for each in guests] == [0, 0]
    return Guest(out)


def mean_delay(end):
    return end["cloud"]["delay"]["mean"]


def print_row(latency, *ends):
    """A row of the table in docs/netem.md, which pytest shows with -s."""
    cells = [f"`{latency}`"]
    for end in ends:
        delay, growth = end["cloud"]["delay"], end["growth"]
        cells.append(f"{delay['mean']:.1f} ({delay['min']} to {delay['max']})")
        cells.append("no verdict" if growth is None else f"{growth:+.4f}")
    print("\n|", " | ".join(cells), "|")


@pytest.mark.parametrize(
    "latency, stable", zip([*STEADY, *JITTERY, WIDE_JITTER], [True, False, True] * 2 + [False])
)
def test_real_and_injected_latency_agree(guest, latency, stable):
    injected = guest.json(f"injected {latency}")
    if latency in STEADY:
        real = guest.json("demo")["runs"][STEADY.index(latency)]
    else:
        real = guest.json(f"real {latency}{IN_ORDER}")
    print_row(latency, injected, real)
    assert real["stable"] is stable and injected["stable"] is stable
    assert mean_delay(real) == pytest.approx(mean_delay(injected), abs=1)
    if latency in STEADY:
        assert real["cloud"]["delay"]["median"] == injected["cloud"]["delay"]["median"]
    assert real["cloud"]["injected"]["max"] == 0 and real["cloud"]["netem"]["drops"] == 0
    assert real["cloud"]["waits"] == 0  # the measured bound covers the jitter


def test_jitter_that_reorders_makes_tcp_send_in_bunches(guest):
    reordered, in_order = (guest.json(f"real {WIDE_JITTER}{end}") for end in ("", IN_ORDER))
    injected = guest.json(f"injected {WIDE_JITTER}")
    print_row(WIDE_JITTER + ", reordered", injected, reordered)
    assert mean_delay(reordered) > mean_delay(injected) and reordered["cloud"]["waits"] == 0
    assert reordered["cloud"]["netem"]["packets"] < in_order["cloud"]["netem"]["packets"]


def test_lost_packets_are_counted_and_leave_the_numbers_alone(guest, lab):
    folder = RunFolder(guest.folder / "lossy")
    netem = folder.end["cloud"]["netem"]
    drops, total = netem["drops"], netem["drops"] + netem["packets"]
    assert 0.03 < drops / total < 0.2 and folder.end["mobile"]["netem"]["drops"] == 0
    assert f"netem dropped {drops} of {total} packets" in guest.text("lossy")
    assert folder.bits == lab.run("example3", "steps=1000").bits


def neighbour_correlation(folder):
    times = [record["cloud_rtt"] for record in folder.records("step")[1:]]
    return numpy.corrcoef(times[1:], times[:-1])[0, 1]


def test_the_kernel_does_not_correlate_jitter_as_injection_does(guest):
    real, injected = (
        neighbour_correlation(RunFolder(guest.folder / f"correlated_{way}"))
        for way in ("real", "injected")
    )
    print(f"\ncorrelation 90%: {real:.2f} real, {injected:.2f} injected")
    assert abs(real) < 0.25 and injected > 0.75


def test_an_ordinary_user_needs_no_privilege(guest):
    assert guest.json("ordinary_user")["cloud"]["network"]["median"] >= 0.02


def test_each_copy_has_its_own_netem_and_their_counts_are_pooled(guest, lab):
    phone = guest.json("fleet")["evaluators"]["phone"]
    assert phone["delay"]["median"] == 4 and phone["injected"]["max"] == 0
    assert phone["netem"]["packets"] >= 5 * 90 and phone["netem"]["drops"] == 0
    assert lab.json("replay", guest.folder / "fleet")["identical"]


def test_each_cell_of_a_sweep_has_its_own_netem(guest):
    assert guest.text("sweep")
    rows = map(json.loads, (guest.folder / "sweep/sweep.jsonl").read_text().splitlines())
    words = [row["cloud"]["netem"]["words"] for row in rows]
    assert [each.split()[-1] for each in words] == ["20ms", "60ms"]


def test_a_killed_run_leaves_nothing_and_resumes_under_netem(guest, lab):
    # The script went on only once the kernel held no netem queue.
    assert guest.text("queues_during") == "2\n"
    assert guest.text("host_during") == guest.text("host_before")
    assert guest.json("resumed")["cloud"]["netem"]["packets"] > 0
    folder = RunFolder(guest.folder / "killed")
    assert folder.bits == lab.run("example3", "steps=1000").bits
    assert lab.json("replay", folder.path)["identical"]


def test_the_live_slider_moves_real_netem(guest):
    assert guest.text("slide") == "" and guest.text("live")
    folder = RunFolder(guest.folder / "live")
    delays = [step["cloud_delay"] for step in folder.records("step")[50:]]
    assert (numpy.median(delays[:100]), numpy.median(delays[-100:])) == (10, 30)
    assert folder.end["cloud"]["injected"]["max"] == 0


def test_each_failure_names_its_cause(guest):
    assert "cloud.latency: " in guest.text("bad_words", 2) and "often" in guest.text("bad_words", 2)
    assert "no packet came through" in guest.text("all_lost", 1)
    assert "this kernel has no netem" in guest.text("no_module", 2)


@pytest.mark.parametrize("name", ["shaped_ipv4", "shaped_ipv6", "shaped_dialler"])
def test_the_script_delays_one_port_and_no_other(guest, name):
    end = guest.json(name)
    assert 0.2 <= end["cloud"]["rtt"]["median"] < 1 and end["mobile"]["rtt"]["median"] < 0.1


def test_the_script_leaves_the_host_as_it_was(guest):
    assert "netem" in guest.text("shape_changed")
    assert "delay often" in guest.text("shape_bad_words", 2)
    before = guest.text("queue_before")
    assert guest.text("queue_after_bad_words") == guest.text("queue_after_off") == before
    assert guest.json("unshaped")["cloud"]["rtt"]["median"] < 0.1
    assert "somebody set up" in guest.text("shape_foreign", 2)
    assert "tbf" in guest.text("queue_foreign")
