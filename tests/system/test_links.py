"""Evaluators that someone else started: dialling, keys, misfits and strangers."""
import random
import socket
import stat
import struct
import sys
from pathlib import Path

import pytest
from harness import SANITIZED, wait_until
from relay import Relay, endpoint, free_address

SHORT = ("example3", "steps=300", "cloud.noise.correlation=0.5")


@pytest.fixture
def key(lab):
    lab.call("keygen", "lab.key")
    return ("--key", "lab.key")


def start_listening(lab, *overrides, options=(), at="127.0.0.1:0"):
    process, run = lab.start_run(*SHORT, *overrides, options=("--listen", at, *options))
    line = process.stderr.readline()
    assert line.startswith("listening on ")
    return process, run, line.split()[-1]


def dial(lab, role, address, *options):
    return lab.start("--connect", address, *options, program=f"lagloop-{role}")


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_a_listening_evaluator_serves_one_run_after_another(lab, host):
    if host == "[::1]" and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    _, address = lab.evaluator("cloud", at=f"{host}:0")
    named = ("--cloud", f"{host}:{endpoint(address)[1]}")
    for seed in ("seed=1", "seed=2", "seed=1"):
        assert lab.run(*SHORT, seed, options=named).bits == lab.run(*SHORT, seed).bits


@pytest.mark.parametrize("encrypted", [False, True])
def test_either_side_may_dial_and_start_first(lab, key, encrypted):
    key = key if encrypted else ()
    here, there = free_address(), free_address()
    mobile = dial(lab, "mobile", here, *key)
    assert "refused" in mobile.stderr.readline()
    process, run, _ = start_listening(lab, options=("--cloud", there, *key), at=here)
    lab.evaluator("cloud", *key, at=there)
    lab.finish(process)
    lab.finish(mobile)
    assert run.bits == lab.run(*SHORT).bits


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_device_dials_in_beside_a_local_cloud(lab, key, encrypted):
    key = key if encrypted else ()
    process, run, address = start_listening(lab, options=("--cloud", "local", *key))
    assert 'not "cloud"' in lab.finish(dial(lab, "cloud", address, *key), status=2)[1]
    lab.finish(dial(lab, "mobile", address, *key))
    lab.finish(process)
    assert run.records("start")[0]["remote"] == ["mobile"] and run.bits == lab.run(*SHORT).bits


@pytest.mark.parametrize("encrypted", [False, True])
def test_long_vectors_cross_a_link_whole(lab, key, encrypted):
    key = key if encrypted else ()
    _, address = lab.evaluator("cloud", *key)
    long = ("example2", "problem.dimension=200003", "steps=25", "cloud.noise.correlation=0.3")
    assert lab.json("replay", lab.run(*long, options=("--cloud", address, *key)).path)["identical"]


def test_a_key_hides_the_traffic(lab, key):
    for options in (), key:
        with Relay(lab.evaluator("cloud", *options)[1]) as relay:
            lab.run(*SHORT, options=("--cloud", relay.address, *options))
            readable = b"linear" in relay.seen, struct.pack("2d", 10, 0) in relay.seen
            assert readable == (not options, not options)


def test_keygen_writes_a_private_key_and_keeps_an_old_one(lab, key):
    path = lab.folder / "lab.key"
    text = path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and len(bytes.fromhex(text)) == 32
    assert "exists" in lab.refusal("keygen", "lab.key") and path.read_text() == text

    _, address = lab.evaluator("cloud", *key)
    lab.write("pasted.key", "\ufeff " + text.lower().replace("\n", "\r\n\r\n"))
    lab.run(*SHORT, options=("--cloud", address, "--key", "pasted.key"))
    lab.write("short.key", text[2:])
    assert "64 hexadecimal digits" in lab.refusal("run", "example3", "--key", "short.key")


def test_a_link_off_loopback_needs_a_key(lab):
    assert "keygen" in lab.refusal("run", "example3", "--listen", ":0")
    assert "keygen" in lab.refusal("--listen", "0.0.0.0:0", program="lagloop-cloud")
    assert "HOST:PORT" in lab.refusal("run", "example3", "--cloud", "::1")
    assert "has no mobile" in lab.refusal("run", "example1", "--mobile", "127.0.0.1:1")


@pytest.mark.parametrize(
    "role, theirs, ours, cause",
    [
        ("cloud", ("--key", "other.key"), ("--key", "lab.key"), "another key"),
        ("cloud", (), ("--key", "lab.key"), "same --key"),
        ("cloud", ("--key", "lab.key"), (), "same --key"),
        ("mobile", (), (), "role"),
    ],
)
def test_a_misfit_gets_a_clear_message_at_both_ends(lab, key, role, theirs, ours, cause):
    lab.call("keygen", "other.key")
    evaluator, address = lab.evaluator(role, *theirs)
    assert cause in lab.refusal("run", "example1", "--cloud", address, *ours)
    assert cause in evaluator.stderr.readline() and evaluator.poll() is None

    process, _, address = start_listening(lab, "mobile=null", options=ours)
    assert cause in lab.finish(dial(lab, role, address, *theirs), status=2)[1]
    assert cause in process.stderr.readline()
    dial(lab, "cloud", address, *ours)
    lab.finish(process)


def test_another_protocol_version_is_named(lab):
    hello = b"\x08\x63\x12\x0bcoordinator"
    evaluator, address = lab.evaluator("cloud")
    with socket.create_connection(endpoint(address)) as caller:
        caller.sendall(struct.pack("<I2B", len(hello) + 2, 0x0A, len(hello)) + hello)
        assert b"\x08\x01\x12\x05cloud" in caller.recv(100)
        assert "version 99, and this side version 1" in evaluator.stderr.readline()


def test_an_evaluator_that_never_comes_is_an_error(lab):
    absent = ("run", "example3", "--set", "timeout=300ms", "--cloud", free_address())
    assert "Connection refused" in lab.call(*absent, status=1)[1]
    assert not (lab.folder / "runs").exists()


def strangers(address, count):
    """Some stay silent, some promise a huge frame, and some send rubbish."""
    rubbish = random.Random(1)
    for i in range(count):
        stranger = socket.create_connection(endpoint(address))
        stranger.sendall([b"", b"\xff\xff\xff\x0f", rubbish.randbytes(300), b"\x09\0\0\0ab"][i % 4])
        yield stranger


def test_strangers_neither_disturb_a_run_nor_pile_up(lab, key):
    cloud, cloud_address = lab.evaluator("cloud", *key)
    crowd = list(strangers(cloud_address, 300))
    options = ("--cloud", cloud_address, *key)
    process, run, address = start_listening(lab, "tick=3ms", options=options)
    crowd += strangers(address, 300)
    dial(lab, "mobile", address, *key)
    run.wait_for_lines(1)
    crowd += strangers(cloud_address, 200)
    lab.finish(process)
    assert run.bits == lab.run(*SHORT).bits and "link_lost" not in run.events()

    def descriptors():
        return len(list(Path(f"/proc/{cloud.pid}/fd").iterdir()))

    assert descriptors() < 160
    resident = int(Path(f"/proc/{cloud.pid}/statm").read_text().split()[1]) * 4096
    assert SANITIZED or resident < 20e6
    for stranger in crowd:
        stranger.close()
    wait_until(lambda: descriptors() < 20, "the strangers' descriptors to close")


SLOW_PROGRAM = """import struct, sys, time
while sys.stdin.buffer.read(16):
    time.sleep(float(sys.argv[1]))
    sys.stdout.buffer.write(struct.pack("2d", 1, 0))
    sys.stdout.buffer.flush()
"""
BY_PROGRAM = ("example1", 'problem={"type":"program","dimension":1}', "cloud.noise=null", "start=0")


def slow_cloud(lab, seconds):
    command = f"{sys.executable} {lab.write('slow.py', SLOW_PROGRAM)} {seconds}"
    return "--cloud", lab.evaluator("cloud", "--program", command)[1]


def test_a_reply_may_take_over_a_third_of_the_timeout(lab):
    run = lab.run(
        *BY_PROGRAM, "steps=2", "cloud.delay=0", "timeout=4s", options=slow_cloud(lab, 1.6)
    )
    assert run.theta == [0.2]


def test_an_evaluator_drops_the_work_of_a_dead_run(lab):
    cloud = slow_cloud(lab, 0.1)
    process, run = lab.start_run(*BY_PROGRAM, "steps=2000", "cloud.delay=1000", options=cloud)
    run.wait_for_lines(3)
    process.kill()
    assert lab.run(*BY_PROGRAM, "steps=1", "cloud.delay=0", options=cloud).theta == [0.1]
