"""With the pretrained encoder out of reach, the bot says so once and goes on."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from repacket.scope_model import load_scope_model
from repacket_packets.scope import judge_scope
from tests.support.loopback import Handler, Server

DOUBTFUL = [["Parity", "Wombats noted"], ["Quokkas", "The rest is counted"]]
JUDGE = f"""
import pathlib, sys
from repacket.scope_model import load_scope_model
from repacket_packets.scope import judge_scope
model = load_scope_model(pathlib.Path(sys.argv[1]))
print(model.name, "numpy" in sys.modules)
for criteria in {DOUBTFUL}:
    judge_scope(criteria, model=model)
print(model.name)
"""


def judge_in_new_process(home, **variables):
    """The hub's client reads its settings once, when imported."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    return subprocess.run(
        [sys.executable, "-c", JUDGE, home],
        env=clean | {"HF_HOME": str(home / "hub"), "no_proxy": "127.0.0.1"} | variables,
        capture_output=True,
        text=True,
        check=True,
    )


class _NotFound(Handler):
    def do_HEAD(self):
        self.server.double.paths.append(self.path)
        self.send_error(404)

    do_GET = do_HEAD


@pytest.fixture
def empty_hub():
    hub = SimpleNamespace(paths=[])
    server = Server(hub, _NotFound)
    hub.url = server.url
    yield hub
    server.stop()


def test_a_failed_download_is_tried_and_reported_once(tmp_path, empty_hub):
    result = judge_in_new_process(tmp_path, HF_ENDPOINT=empty_hub.url)

    assert result.stdout.split() == ["roberta-base+ngrams", "False", "ngrams"]
    assert result.stderr.count("downloading tokenizer.json failed") == 1
    assert sum("/roberta-base/resolve/" in path for path in empty_hub.paths) == 1


def test_offline_the_name_is_known_beforehand_and_nothing_is_requested(tmp_path, empty_hub):
    result = judge_in_new_process(tmp_path, HF_ENDPOINT=empty_hub.url, HF_HUB_OFFLINE="1")

    assert result.stdout.split() == ["ngrams", "False", "ngrams"]
    assert result.stderr.count("HF_HUB_OFFLINE is set") == 1
    assert empty_hub.paths == []


def test_a_chosen_folder_that_lacks_the_files_is_named_and_left_alone(tmp_path, caplog):
    model = load_scope_model(tmp_path, tmp_path / "typo")

    for criteria in DOUBTFUL:
        judge_scope(criteria, model=model)

    assert model.name == "ngrams"
    assert caplog.text.count("typo has no tokenizer.json") == 1
    assert list(tmp_path.iterdir()) == []


def test_other_weights_under_home_are_not_used(tmp_path, caplog):
    folder = tmp_path / "scope-model"
    folder.mkdir()
    for name in ("tokenizer.json", "model.safetensors"):
        (folder / name).write_text("{}")
    model = load_scope_model(tmp_path)

    judge_scope(DOUBTFUL[0], model=model)

    assert model.name == "ngrams"
    assert "damaged, or from another model" in caplog.text
