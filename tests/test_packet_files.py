import json
import tracemalloc

import pytest

from repacket.packet_files import MAX_DEPTH, MAX_PACKET_CHARS, read_packets

A, B = {"title": 'é {[ \\" \u2028', "prs": [{"number": 1}, {"number": 2}]}, {"title": "b"}
LINE_A, LINE_B = (json.dumps(one, ensure_ascii=False) for one in (A, B))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content):
        (tmp_path / "f").write_bytes(content.encode() if isinstance(content, str) else content)
        return [(entry.where, entry.packet or entry.error) for entry in read_packets(["f"])]

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{LINE_A}\n{LINE_B}\n",
        f"\n\n{LINE_A}\n  \n{LINE_B}",
        f"{LINE_A}{LINE_B}",
        f"{LINE_A}\n\ufeff{LINE_B}",
        f"[{LINE_A}]\n[{LINE_B}]\n[]",
        *(json.dumps([A, B], indent=indent) for indent in (None, 0, 2, "\t")),
        *(f"{json.dumps(A, indent=indent)}\n{json.dumps(B, indent=indent)}" for indent in (0, 4)),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(read, text, newline, encoding):
    assert [one for _, one in read(text.replace("\n", newline).encode(encoding))] == [A, B]


def test_entries_name_their_line(read):
    assert [where for where, _ in read(json.dumps([B, B], indent=2))] == ["f:2", "f:5"]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('{"title": "cut', "not valid JSON at line 2"),
        ('{"title": "x",', "not valid JSON at line 2"),
        ('{"title": oops}', "not valid JSON at line 2: Expecting value"),
        ('{"a": {"b": 1]}', "not valid JSON"),
        ('{"n": NaN}', "NaN is not a JSON number"),
        ("hello", "expected a packet, which is a JSON object, but found text that is not JSON"),
        ("42", "expected a packet"),
        ('{"a":' * 70 + "1" + "}" * 70, f"more than {MAX_DEPTH} levels"),
        pytest.param('{"a":' + "[" * 200_000, f"more than {MAX_DEPTH} levels", id="deep"),
        pytest.param(json.dumps({"a": "x" * 3 * MAX_PACKET_CHARS}), "longer than", id="long"),
    ],
)
def test_a_bad_line_costs_no_other(read, line, error):
    first, (where, message), last = read(f"{LINE_A}\n{line}\n{LINE_B}\n")

    assert (first, where, last) == (("f:1", A), "f:2", ("f:3", B))
    assert error in message


def test_a_bad_element_costs_no_other(read):
    found = [one for _, one in read(f'[{LINE_A}, 5, {{"a": oops}}, [1], {LINE_B}]')]

    assert [one if isinstance(one, dict) else None for one in found] == [A, None, None, None, B]


def test_an_error_in_a_long_object_names_its_own_line(read):
    assert read('{\n  "a": 1,\n  "b": oops\n}') == [
        ("f:1", "not valid JSON at line 3: Expecting value")
    ]


def test_bytes_that_are_not_utf8_are_refused_and_not_guessed_at(read):
    found = read(f"{LINE_B}\n".encode() + '{"title": "é"}\n'.encode("cp1252"))

    assert found == [("f:1", B), ("f:2", "the text is not UTF-8; save the file as UTF-8")]


def test_a_file_that_is_cut_short_or_empty_says_so(read):
    assert read(f"[{LINE_B},")[1] == ("f:1", "the array is not closed; is the file cut short?")
    assert read(" \n") == [("f", "holds no packets")]


def test_a_missing_file_costs_no_other(tmp_path):
    (tmp_path / "good").write_text(LINE_B)

    missing, folder, good = read_packets([str(tmp_path / n) for n in ("none", "", "good")])

    assert missing.error == "cannot be read: No such file or directory"
    assert folder.error.startswith("cannot be read")
    assert good.packet == B


def test_an_array_on_one_long_line_is_not_held_in_memory(tmp_path):
    path = tmp_path / "many.json"
    path.write_text(json.dumps([{"title": "é\\" * 333}] * 3000, ensure_ascii=False), "utf-8")

    tracemalloc.start()
    whole = sum(entry.packet == {"title": "é\\" * 333} for entry in read_packets([str(path)]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert whole == 3000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_end_counts_once_and_ends_a_broken_packet(read, end, encoding):
    entries = read(end.join([LINE_A, '{"title": ', LINE_B]).encode(encoding))

    assert [where for where, _ in entries] == ["f:1", "f:2", "f:3"]
    assert (entries[0][1], entries[2][1]) == (A, B)
