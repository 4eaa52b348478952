"""lagloop-mobile for 64-bit ARM, under emulation, gives an x86 coordinator the same bits."""
import subprocess

import pytest
from harness import ROOT

BUILD = ROOT / "build-aarch64"
ARM_MACHINE = 183  # in an ELF header

NOISY = {"std": 0.5, "relative": 0.1, "correlation": 0.7, "bias": 0.01}
WIDE = {"type": "linear", "A": -1, "dimension": 1001, "b": 0.3}
CHAIN = {"transitions": [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]], "cost": [1, 0, 0]}
NETWORK = {"type": "td", "discount": 0.9, "lambda": 0.7, "features": [1, 2, 3], "hidden": 4} | CHAIN


@pytest.fixture(scope="module")
def program():
    subprocess.run([ROOT / "deploy/cross-build.sh", "-DLAGLOOP_WERROR=ON"], check=True)
    assert (BUILD / "bin/lagloop-mobile").read_bytes()[18] == ARM_MACHINE
    return BUILD / "bin/lagloop-mobile"


def run_on_arm(lab, program, scenario, *overrides):
    lab.call("keygen", "lab.key")
    emulator = ("qemu-aarch64", "-L", BUILD / "sysroot")
    process = lab.start(
        "--listen", "127.0.0.1:0", "--key", "lab.key", program=program, prefix=emulator
    )
    address = process.stdout.readline().split()[-1]
    return lab.run(scenario, *overrides, options=("--mobile", address, "--key", "lab.key"))


@pytest.mark.parametrize(
    "scenario",
    [
        "example3",
        "finetune",
        {"problem": NETWORK, "alpha": 0.01, "steps": 2000, "mobile": {"delay": 2}},
        {"problem": WIDE, "alpha": 0.1, "steps": 300, "mobile": {"delay": 3, "noise": NOISY}},
    ],
)
def test_the_bits_are_those_of_x86(lab, program, scenario):
    if isinstance(scenario, dict):
        scenario = lab.write("scenario.json", scenario)
    assert run_on_arm(lab, program, scenario).bits == lab.run(scenario).bits
