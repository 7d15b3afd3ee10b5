"""A verdict that the scope model gave without its encoder stands only until it has one."""

import pytest

from repacket.connect import open_worker
from repacket.intake import Selection
from repacket.results import Result
from repacket.scope_model.pretrained import TENSORS, TOKENIZER, Pretrained
from repacket.settings import load_environment, load_settings
from tests.support.cases import assert_repaired, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend

CACHED = Pretrained.from_hub().folder
NEEDS_THE_ENCODER = ["See why the tiles tear", "Tiles line up at every zoom level"]

with_encoder = pytest.mark.skipif(
    not (CACHED / TENSORS).exists(), reason="roberta-base has not been downloaded"
)


@pytest.fixture
def damaged(tmp_path, monkeypatch):
    folder = tmp_path / "encoder"
    folder.mkdir()
    for name in (TOKENIZER, TENSORS):
        (folder / name).write_text("cut short")
    monkeypatch.setenv("REPACKET_SCOPE_MODEL_DIR", str(folder))
    return folder


def mend(folder):
    for file in list(folder.iterdir()):
        file.unlink()
        file.symlink_to(CACHED / file.name)


@on_every_backend
def test_while_the_encoder_stays_away_a_second_run_writes_nothing(bot, fleet, github, damaged):
    blocked = blocked_mistyped(fleet, github, acceptance=NEEDS_THE_ENCODER)
    queued = healthy(fleet, github, acceptance=NEEDS_THE_ENCODER)
    assert bot.run().actions == {blocked: "escalate", queued: "keep"}
    before = fleet.snapshot(), list(github.writes)

    assert bot.run().lines == []
    assert (fleet.snapshot(), github.writes) == before


@with_encoder
def test_once_it_is_back_only_the_unsure_tasks_are_reviewed_again(bot, fleet, github, damaged):
    task = blocked_mistyped(fleet, github, acceptance=NEEDS_THE_ENCODER)
    plain = healthy(fleet, github)
    assert bot.run().actions == {task: "escalate", plain: "keep"}

    mend(damaged)

    assert bot.run().actions == {task: "requeue"}
    assert_repaired(fleet, github, task)
    assert bot.run().lines == []


@with_encoder
def test_a_bot_that_stays_up_tries_again_at_each_sweep(bot, fleet, github, damaged, monkeypatch):
    blocked_mistyped(fleet, github, acceptance=NEEDS_THE_ENCODER)
    for name, value in bot.environment.items():
        monkeypatch.setenv(name, value)

    with open_worker(load_settings(), load_environment()) as worker:

        def sweep():
            return [event.action for event in worker.run(Selection()) if isinstance(event, Result)]

        assert (sweep(), sweep()) == (["escalate"], [])
        mend(damaged)
        assert sweep() == ["requeue"]
