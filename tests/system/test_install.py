"""What is installed beside the programs: the systemd unit and the completion."""
import re
import subprocess

import pytest
from harness import BIN, ROOT

COMPLETE = """
source /usr/share/bash-completion/bash_completion; source "$1"
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<<"${2//=/ = }"
[[ $2 != *' ' ]] || COMP_WORDS+=("")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_lagloop; printf '%s\\n' "${COMPREPLY[@]}"
"""


def complete(lab, line):
    command = ["bash", "-c", COMPLETE, "bash", ROOT / "deploy/completion.bash", f"{BIN}/{line}"]
    return set(subprocess.run(command, cwd=lab.folder, capture_output=True).stdout.decode().split())


def test_every_command_and_option_is_completed(lab):
    commands = re.findall(r"^  (\w+) ", lab.call("--help")[0], re.M)
    assert "run" in commands and complete(lab, "lagloop ") >= set(commands)
    for program, *words in [("lagloop-mobile",), *(("lagloop", each) for each in commands)]:
        text = lab.call(*words, "--help", program=program)[0]
        options = set(re.findall(r"^  (?:-., |    )(--[a-z-]+)", text, re.M))
        assert "--help" in options and complete(lab, " ".join([program, *words, "--"])) == options


@pytest.mark.parametrize(
    "line, expected",
    [
        ("lagloop run exa", {"example1", "example2", "example3", "exact.json", "exams"}),
        ("lagloop scenarios exa", {"example1", "example2", "example3"}),
        ("lagloop resume exa", {"exams"}),
        ("lagloop run example3 -o exa", {"exams"}),
        ("lagloop run example3 --key exa", {"exact.json", "exact.key", "exams"}),
        ("lagloop-cloud --key=exact.k", {"exact.key"}),
        ("lagloop run --cloud exa", set()),
        ("lagloop run --evaluator exa", set()),
        ("lagloop-mobile --name exa", set()),
        ("lagloop sweep example3 --with s", {"simulate"}),
        ("lagloop demo exa", set()),
    ],
)
def test_values_are_completed_by_their_kind(lab, line, expected):
    for name in ("exact.json", "exact.key", "exams/file"):
        lab.write(name, "")
    assert complete(lab, line) == expected


@pytest.mark.parametrize("role", ["mobile", "cloud"])
def test_the_installed_unit_is_sound_and_hardened(tmp_path, role):
    subprocess.run(["cmake", "--install", BIN.parent, "--prefix", tmp_path / "usr"], check=True)
    (tmp_path / "usr/lib/systemd/system/sysinit.target").write_text("[Unit]\n")
    analyze = ["systemd-analyze", f"--root={tmp_path}"]
    unit = f"lagloop@{role}.service"
    verified = subprocess.run([*analyze, "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")
    # An exposure of at most 1.5, on systemd's scale up to 10.
    subprocess.run([*analyze, "security", "--offline=true", "--threshold=15", unit], check=True)
