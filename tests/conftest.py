import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support.cases", "tests.faults")
pytest_plugins = ["tests.support.fixtures"]

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's settings or secrets, or can reach the real GitHub."""
    for name in list(os.environ):
        if name.startswith(("REPACKET_", "SUPABASE_", "GITHUB_", "GH_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("REPACKET_HOME", str(home))
    monkeypatch.setenv("GH_CONFIG_DIR", str(home / "gh"))
    monkeypatch.setenv("GITHUB_SERVER_URL", (home / "server").as_uri())
    # Nothing here speaks TLS, and each HTTP client would take 30 ms to load the certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(home))
