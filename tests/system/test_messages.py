"""Messages are valid UTF-8, whatever they quote. The harness decodes them strictly."""
import json
import random

import pytest
from harness import sets


@pytest.mark.parametrize("letter", "é時😀")
@pytest.mark.parametrize("shift", ["", "x", "xx", "xxx"])
def test_a_quotation_that_is_cut_short_leaves_no_half_character(lab, letter, shift):
    word = shift + letter * 600
    lab.write("trace.txt", f"1\n2 {word}\n")
    lab.write("rows.csv", f"a,y\n1,2\n{word},3\n")
    for override in (
        "cloud.latency.trace=trace.txt",
        'problem={"type": "regression", "data": "rows.csv"}',
        f"cloud.use={word}",
        f"{word}=1",
    ):
        assert shift + letter * 5 in lab.refusal("run", "example1", *sets(override))


def test_stray_bytes_are_replaced_as_python_replaces_them(lab):
    edges = b"a\x80\x8f\x90\x9f\xa0\xbe\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    for seed in range(10):
        word = bytes(random.Random(seed).choices(edges, k=900))
        message = lab.refusal(word.decode(errors="surrogateescape"))
        assert word.decode(errors="replace").replace("\ufffd", "?") in message


def test_a_failed_cell_keeps_the_characters_that_are_whole(lab):
    lab.call("sweep", "example1", "--vary", "cloud.use=each,x" + "時" * 30, "-o", "out")
    row = json.loads((lab.folder / "out/sweep.jsonl").read_text().splitlines()[1])
    assert "x" + "時" * 19 in row["failure"]
