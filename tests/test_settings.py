import pytest

from repacket.errors import BadInput
from repacket.repos import api_url, server_url
from repacket.settings import load_environment, load_settings


@pytest.fixture
def settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "repacket.toml"


def test_flags_beat_variables_which_beat_the_file(settings_file, monkeypatch):
    settings_file.write_text("lease = 1\nmax_repairs = 1\nclone = false\n[brake]\nshare = 0.5\n")
    monkeypatch.setenv("REPACKET_LEASE", "2")
    monkeypatch.setenv("REPACKET_MAX_REPAIRS", "2")
    monkeypatch.setenv("REPACKET_QUEUES", "one, two\nthree\n")

    settings = load_settings(lease=3, max_repairs=None, queues=(), brake={"enabled": False})

    assert (settings.lease, settings.max_repairs, settings.clone) == (3, 2, False)
    assert (settings.brake.enabled, settings.brake.share) == (False, 0.5)
    assert settings.queues == ("one", "two", "three")


def test_a_flag_replaces_the_queue_that_the_environment_names(monkeypatch):
    monkeypatch.setenv("REPACKET_DATABASE_URL", "postgresql://production")

    assert load_settings(embedded=True).database_url is None


def test_a_file_saved_on_windows_reads_the_same(settings_file):
    settings_file.write_bytes(b'\xef\xbb\xbf[policy]\r\n\r\nallowed_repos = ["acme/app"]\r\n')

    assert load_settings().policy.allowed_repos == ("acme/app",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max_repair = 3", "max_repair: no such setting"),
        ("[policy]\nhard_stop = []", "policy.hard_stop: no such setting"),
        ("[retry]\ntries = 1", "retry.tries"),
        ("lease = -1", "lease"),
        ("lease = ", "line 1"),
        ('supabase_key = "hunter2"', "set SUPABASE_KEY"),
        ('webhook_secret = "hunter2"', "set REPACKET_WEBHOOK_SECRET"),
        ('database_url = "postgresql://me:hunter2@db"', "set REPACKET_DATABASE_URL"),
    ],
)
def test_a_wrong_file_is_refused_by_name(settings_file, text, words):
    settings_file.write_text(text + "\n")

    with pytest.raises(BadInput, match=words) as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


def test_a_pasted_secret_is_trimmed_and_a_broken_one_is_not_shown(monkeypatch):
    monkeypatch.setenv("SUPABASE_KEY", "hunter2\n")
    assert load_environment().supabase_key.get_secret_value() == "hunter2"

    monkeypatch.setenv("SUPABASE_KEY", "hunter2\nmore")
    with pytest.raises(BadInput, match="supabase_key") as refusal:
        load_environment()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("variables", "server", "api"),
    [
        ({}, "https://github.com", "https://api.github.com"),
        ({"GH_HOST": "git.example"}, "https://git.example", "https://git.example/api/v3"),
        ({"GH_HOST": "acme.ghe.com"}, "https://acme.ghe.com", "https://api.acme.ghe.com"),
        (
            {"GITHUB_API_URL": "https://api.git.example/api/v3/"},
            "https://api.git.example",
            "https://api.git.example/api/v3",
        ),
    ],
)
def test_the_server_and_its_api_follow_from_each_other(monkeypatch, variables, server, api):
    monkeypatch.delenv("GITHUB_SERVER_URL")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    environment = load_environment()

    assert (server_url(environment), api_url(environment)) == (server, api)
