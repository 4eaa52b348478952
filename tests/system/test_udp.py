"""Runs whose requests and replies are datagrams."""
import contextlib
import importlib
import itertools
import json
import os
import random
import socket
import sys

import numpy as np
import pytest
from datagram_relay import DatagramRelay
from harness import ROOT, wait_until
from hosts import Host, needs_namespaces
from relay import Relay, endpoint, free_address
from test_devices import scalar
from test_protocol import generated  # noqa: F401

COUNTS = "used", "skipped", "lost", "dropped", "pending"


def loop(lab, alpha=0.01, steps=600, **cloud):
    return lab.write("udp.json", scalar(alpha, steps, transport="udp", **cloud))


def counts_of(lab, run, *options):
    """The cloud's results, from a run whose counts add up and whose replay agrees."""
    cloud = run.end["cloud"]
    assert cloud["sent"] == sum(cloud[key] for key in COUNTS)
    assert min(cloud[key] for key in COUNTS) >= 0
    assert lab.json("replay", run.path, *options)["identical"]
    return cloud


@pytest.fixture(params=["plain", "key"])
def key(request, lab):
    lab.call("keygen", "lab.key")
    return ("--key", "lab.key") if request.param == "key" else ()


@contextlib.contextmanager
def through(lab, dialler, key, scenario, *overrides, relay=DatagramRelay, options=(), **faults):
    """Starts a run whose dialler is behind a relay."""
    if dialler == "coordinator":
        with relay(lab.evaluator("cloud", *key)[1], **faults) as nat:
            options = ("--cloud", nat.address, *key, *options)
            yield *lab.start_run(scenario, *overrides, options=options), nat
    else:
        options = ("--listen", "127.0.0.1:0", *key, *options)
        process, run = lab.start_run(scenario, *overrides, options=options)
        with relay(process.stderr.readline().split()[-1], **faults) as nat:
            lab.start("--connect", nat.address, *key, program="lagloop-cloud")
            yield process, run, nat


either_side = pytest.mark.parametrize("dialler", ["coordinator", "evaluator"])


@pytest.mark.parametrize("use", ["latest", "each"])
@pytest.mark.parametrize("latency", ["30ms 20ms loss 30%", "30ms loss gemodel 2% 10% rate 2mbit"])
def test_a_run_loses_the_replies_that_simulate_loses(lab, latency, use):
    scenario = loop(lab, latency=latency, use=use, late="skip", delay=[0, 400], steps=1000)
    real = counts_of(lab, lab.run(scenario))
    virtual = lab.json("simulate", scenario, "--paths", 1)["cloud"]
    assert real["sent"] == virtual["sent"] and real["lost"] > 100
    assert 0 <= virtual["lost"] - real["lost"] <= real["pending"]


def test_a_loop_that_waits_asks_again_for_a_lost_reply(lab):
    keys = {"latency": "loss 50%", "requests": {"in_flight": 1}, "delay": [0, 3], "use": "each"}
    cloud = counts_of(lab, lab.run(loop(lab, steps=200, **keys)))
    assert cloud["lost"] > 20 and cloud["sent"] > cloud["used"] + 20


def test_a_slow_evaluator_skips_requests_and_loses_none(lab):
    cloud = counts_of(lab, lab.run(loop(lab, compute="4ms", latency="20ms")))
    assert cloud["skipped"] > 350 and cloud["lost"] == 0


SLOW_PROGRAM = """
import struct, sys, time
while data := sys.stdin.buffer.read(16):
    time.sleep(0.004)
    x = struct.unpack("<qd", data)[1]
    sys.stdout.buffer.write(struct.pack("<dd", -x, x * x))
    sys.stdout.buffer.flush()
"""


@pytest.mark.parametrize("delay", ["measured", [0, 2]])
def test_what_a_slow_program_passes_over_is_skipped_and_not_lost(lab, delay):
    scenario = scalar(0.01, 400, transport="udp", delay=delay)
    scenario["problem"] = {"type": "program", "dimension": 1}
    program = ("--program", f"{sys.executable} {lab.write('slow.py', SLOW_PROGRAM)}")
    run = lab.run(lab.write("slow.json", scenario), options=program)
    cloud = counts_of(lab, run, *program)
    assert cloud["skipped"] > 100 and cloud["lost"] == 0


def test_a_fleet_has_a_channel_for_each_copy(lab):
    keys = {"count": 150, "gain": 0.01, "latency": "10ms loss 20%", "use": "each", "late": "skip"}
    cloud = counts_of(lab, lab.run(loop(lab, steps=60, **keys), "tick=10ms"))
    assert cloud["sent"] == 150 * 60
    assert cloud["lost"] / (cloud["sent"] - cloud["pending"]) == pytest.approx(0.2, abs=0.03)


def test_copies_dial_one_port_from_one_process(lab, key):
    scenario = loop(lab, steps=50, count=40, gain=0.01, use="each")
    process, run = lab.start_run(scenario, "tick=5ms", options=("--listen", "127.0.0.1:0", *key))
    address = process.stderr.readline().split()[-1]
    lab.call("--connect", address, "--copies", 40, *key, program="lagloop-cloud")
    lab.finish(process)
    cloud = counts_of(lab, run)
    assert cloud["lost"] == 0 and cloud["used"] + cloud["pending"] == 40 * 50


@either_side
def test_the_largest_theta_passes_a_nat_in_single_packets(lab, dialler, key):
    overrides = "problem.dimension=160", "start=1234.5", "cloud.delay=[5, 50]", "steps=100"
    with through(lab, dialler, key, loop(lab), *overrides) as (process, run, nat):
        lab.finish(process)
    assert counts_of(lab, run)["used"] > 10
    assert 1280 < max(map(len, nat.datagrams)) <= 1500 - 48  # IPv6 and UDP take the rest
    assert (np.float64(1234.5).tobytes() in b"".join(nat.datagrams)) == (not key)


def mischief(seed):
    """Passes each datagram twice, with an old one, a part of it, noise and an empty one."""
    draw, past = random.Random(seed), []

    def meddle(data):
        past.append(data)
        part, noise = data[: draw.randrange(len(data))], draw.randbytes(draw.randrange(1, 2000))
        is_handshake = data[0] in (20, 22)  # anyone on the path can stop that, as they can TCP's
        return [data] if is_handshake else [data, data, draw.choice(past), part, noise, b""]

    return meddle


@either_side
def test_duplicates_old_datagrams_and_noise_change_nothing(lab, dialler, key):
    # Each reply is used once, 200 steps late, so the numbers are those of that fixed delay.
    keys = {"delay": [200, 201], "use": "each", "requests": {"every": 4}, "alpha": 0.001}
    faults = {"outward": mischief(1), "inward": mischief(2)}
    with through(lab, dialler, key, loop(lab, **keys), "tick=2ms", **faults) as (process, run, _):
        lab.finish(process)
    cloud = counts_of(lab, run)
    assert cloud["used"] == cloud["sent"] == 150
    calm = lab.run(loop(lab, **keys), "tick=2ms")
    assert run.bits == calm.bits or cloud["delay"]["max"] + calm.end["cloud"]["delay"]["max"] > 400


def test_a_stranger_cannot_answer_or_take_a_link_over(lab, generated):  # noqa: F811
    schema = importlib.import_module("lagloop_pb2")

    def forge(data):
        datagram = schema.Datagram.FromString(data)
        datagram.session ^= 2
        datagram.message.replies.y[:] = [1e9]
        stranger.sendto(datagram.SerializeToString(), endpoint(nat.target))
        return [datagram.SerializeToString(), data]

    with socket.socket(type=socket.SOCK_DGRAM) as stranger:
        with through(lab, "evaluator", (), loop(lab)) as (process, run, nat):
            nat.outward = forge
            lab.finish(process)
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.recv(1500)
    assert counts_of(lab, run)["lost"] == 0 and abs(run.theta[0]) < 1


@either_side
def test_real_loss_both_ways_is_counted_and_never_stalls_the_loop(lab, dialler, key):
    dropped = []

    def drop_some(seed):
        draw = random.Random(seed)
        return lambda data: [data] if draw.random() > 0.2 else dropped.append(data) or []

    faults = {"outward": drop_some(1), "inward": drop_some(2)}
    scenario = loop(lab, delay=[0, 3], steps=1500)
    with through(lab, dialler, key, scenario, **faults) as (process, run, _):
        lab.finish(process)
    cloud = counts_of(lab, run)
    assert cloud["lost"] <= len(dropped)
    assert (cloud["lost"] + cloud["pending"]) / cloud["sent"] == pytest.approx(0.36, abs=0.06)


@either_side
def test_replies_that_overtake_each_other_are_each_used_once(lab, dialler):
    held, turns = [], itertools.cycle([True, False, False])

    def swap(data):
        held.append(data)
        return [] if next(turns) else [held.pop() for _ in range(len(held))]

    scenario = loop(lab, delay=[0, 300], use="each")
    way = "inward" if dialler == "coordinator" else "outward"
    with through(lab, dialler, (), scenario, "tick=2ms", **{way: swap}) as (process, run, _):
        lab.finish(process)
    cloud = counts_of(lab, run)
    assert cloud["used"] + cloud["pending"] == cloud["sent"] == 600


@either_side
@pytest.mark.parametrize("faults", [{"relay": Relay}, {"inward": lambda data: []}])
def test_a_blocked_port_is_named(lab, dialler, key, faults):
    with through(lab, dialler, key, loop(lab), "timeout=1s", **faults) as (process, _, nat):
        message = lab.finish(process, status=1)[1]
    place = nat.address if dialler == "coordinator" else nat.target
    assert f"datagrams do not: let UDP reach {place}" in message


def test_a_port_that_is_taken_for_udp_is_named(lab):
    address = free_address()
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(endpoint(address))
        lab.evaluator("cloud", at=address)
        assert "free for UDP too" in lab.refusal("run", loop(lab), "--cloud", address)


@either_side
def test_a_device_that_is_cut_off_rejoins_while_the_loop_goes_on(lab, dialler, key):
    scenario = loop(lab, late="skip", delay=[0, 50], steps=10**6)
    overrides = "timeout=1500ms", "mobile.delay=[0, 50]", "mobile.late=skip", "log_every=10"
    options = ("--mobile", "local")
    with through(lab, dialler, key, scenario, *overrides, options=options) as (process, run, nat):
        run.wait_for_lines(20)
        nat.partition()
        wait_until(lambda: b"link_lost" in run.telemetry.read_bytes(), "the loss")
        run.wait_for_lines(run.telemetry.read_bytes().count(b"\n") + 200)
        nat.heal()
        wait_until(lambda: b"link_restored" in run.telemetry.read_bytes(), "its return")
        run.wait_for_lines(run.telemetry.read_bytes().count(b"\n") + 30)
        process.terminate()
        lab.finish(process, status=130)
    cloud = counts_of(lab, run)
    assert cloud["waits"] == 0 and cloud["lost"] > 300
    assert any(step["cloud_delay"] is not None for step in run.records("step")[-10:])


@needs_namespaces
@pytest.mark.parametrize("near, far", [("192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2")])
def test_a_host_whose_cable_is_out_for_five_seconds_rejoins(lab, near, far):
    laptop = Host(lab)
    device = Host(lab, beside=laptop)
    laptop.run("ip link set lo up")
    laptop.join(device, "home", f"{near}/24", f"{far}/24")
    lab.call("keygen", "lab.key")
    scenario = loop(lab, late="skip", delay=[0, 50], steps=10**6)
    options = ("--listen", ":7000", "--key", "lab.key")
    process, run = lab.start_run(scenario, "log_every=10", options=options, prefix=laptop.prefix)
    address = f"[{near}]:7000" if ":" in near else f"{near}:7000"
    lab.start("--connect", address, *options[2:], program="lagloop-cloud", prefix=device.prefix)

    def steps():
        lines = run.telemetry.read_text().splitlines()[:-1]
        return [record for record in map(json.loads, lines) if record["type"] == "step"]

    run.wait_for_lines(20)
    laptop.run("ip link set home down")
    run.wait_for_lines(len(steps()) + 530)
    laptop.run("ip link set home up")
    laptop.run(f"ip address replace {near}/24 dev home")  # IPv6 forgets it
    wait_until(lambda: steps()[-1]["cloud_delay"] is not None, "its return")
    process.terminate()
    lab.finish(process, status=130)
    cloud = counts_of(lab, run)
    assert cloud["waits"] == 0 and cloud["lost"] + cloud["skipped"] > 4000


@pytest.mark.parametrize("late", ["wait", "skip"])
def test_a_killed_run_resumes(lab, late):
    scenario = loop(lab, latency="20ms 10ms loss 30%", late=late, steps=3000)
    process, run = lab.start_run(scenario)
    wait_until((run.path / "checkpoint").exists, "a checkpoint")
    process.kill()
    process.wait()
    lab.call("resume", run.path)
    cloud = counts_of(lab, run)
    assert cloud["lost"] / cloud["sent"] == pytest.approx(0.3, abs=0.04)


def start_python(lab, generated, script, *overrides):  # noqa: F811
    keys = {"problem": {"type": "linear", "A": [[-1]]}, "start": 1}
    scenario = {**scalar(0.01, 300, transport="udp", noise=None, use="each"), **keys}
    options = ("--listen", "127.0.0.1:0")
    process, run = lab.start_run(lab.write("py.json", scenario), *overrides, options=options)
    address = endpoint(process.stderr.readline().split()[-1])
    environment = {**os.environ, "PYTHONPATH": str(generated)}
    script = ROOT / "tests/system" / script
    return (
        process,
        run,
        lab.start(script, "cloud", *address, program=sys.executable, env=environment),
    )


def test_a_python_evaluator_answers_in_datagrams(lab, generated):  # noqa: F811
    lossy = "cloud.latency=loss 40%", "cloud.delay=[0, 2]", "cloud.use=latest"
    process, run, evaluator = start_python(lab, generated, "python_udp_evaluator.py", *lossy)
    lab.finish(process)
    lab.finish(evaluator)
    assert counts_of(lab, run)["lost"] > 50
    assert run.theta[0] == pytest.approx(0.99**300, rel=0.1)


def test_an_evaluator_that_knows_no_datagrams_is_refused(lab, generated):  # noqa: F811
    process, _, _ = start_python(lab, generated, "python_evaluator.py")
    assert "cloud evaluator: does not announce datagrams" in lab.finish(process, status=2)[1]
