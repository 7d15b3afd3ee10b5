import pytest
from detect_secrets.plugins.keyword import DENYLIST
from hypothesis import given, settings
from hypothesis import strategies as st

from repacket_packets.text.redact import is_secret_file, is_secret_name, redact

# Keys are put together here, so that no scanner takes this file for a leak.
BODY = "Zq7MADEUPx3Lk9Vb2Nw8Rt5Yh1Jc6Fd4Gs0T"
SECRETS = [
    f"ghp_{BODY}",
    f"ghs_{'MADEUP' * 6}",
    f"github_pat_11{BODY}_{BODY}",
    f"the key sk-ant-api03-{BODY} was refused.",
    f"sk-proj-{BODY}",
    f"sb_secret_{BODY}",
    f"AIza{BODY}",
    "AKIA" + "MADEUP0123456789",
    "xoxb-" + "123456-7890-MADEUP",
    "https://hooks.slack.com/services/" + "T0AAA/B0AAA/MADEUP",
    "eyJhbGciOiJIUzI1NiJ9." + "eyJyb2xlIjoieCJ9.MADEUP",
    "STRIPE_KEY=sk_live_MADEUP",
    "postgres://svc:MADEUP-PASSWORD@db.example/app",
    "postgresql://user:pw/MADEUP@db.example/app",
    "redis://:p@MADEUP@db.example",
    "https://MADEUPMADEUPMADEUPMADEUP@git.example/a.git",
    "https://api.example/v1?access_token=MADEUP&page=2",
    "refused X-Agent-Token: MADEUP-TOKEN",
    "Authorization: Bearer MADEUP",
    "-H 'authorization: Basic MADEUP=='",
    "Cookie: theme=dark; session=MADEUP",
    "curl -s -u admin:MADEUP https://api.example",
    "db:\n  password: MADEUPyaml\n",
    '{"client_secret": "two MADEUP words"}',
    r"{\"apiKey\":\"MADEUP\"}",
    "password: str = 'MADEUP'",
    "host=db password=MADEUP user=x",
    "export AWS_SECRET_ACCESS_KEY=MADEUP/abc",
    "login --password MADEUP1",
    "-----BEGIN RSA PRIVATE KEY-----\nabcd\nMADEUP==\n-----END RSA PRIVATE KEY-----",
    r"-----BEGIN PRIVATE KEY-----\nabcd\nMADEUP",
    "pass\u200bword=MADEUP",
    f"gh\U000e0041p_{'MADEUP' * 3}\u2060{'MADEUP' * 3}",
    "/home/MADEUP/app/x.py",
    "file:///Users/MADEUP/app",
    r"C:\Users\Ann MADEUP\app",
    "~/.claude/projects/-home-MADEUP-app/1.jsonl",
]
HARMLESS = [
    "the token count is 4",
    "tokens: 300,180 and max_tokens=4096, token_count = 123456",
    "47c8a1f09be34d7a8c5e6f1023b4d5e6f7a8b9c0",
    "ses_3f9a1c2b7ffeKx8LmQ2vZpR7tY and toolu_01XyZ8kLm3NpQr5StUv7WaBc",
    "rollout-2026-09-14T09-00-00-01a09f25-0a80-7e7d-87fa-b265a479ddf1.jsonl",
    "repo-health:v1:fix:acme/top-secret:issue:1",
    '"dedupe_key": "repo-health:v1:fix:acme/app:issue:1"',
    "https://github.com/acme/app/blob/47c8a1f09be34d7a8c5e6f1023b4d5e6f7a8b9c0/src/Token.ts#L3-L9",
    "http://localhost:8080/@scope/name and git@github.com:acme/app.git",
    "src/home/index.ts:3 and src/token.py:12",
    "token = next(tokens); password = form.password; login(password=password)",
    "def login(password: str, token: Token | None = None)",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "Unexpected token: comma",
    "REPACKET_GITHUB_TOKEN: set it to a token that can write",
    "Pass --token to the command. Bearer authentication fails.",
    "packages/core/src/AbstractSingletonProxyFactoryBean2Test.java",
    "⚠️ naïve 日本語",
]


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_masked_once(text):
    assert "MADEUP" not in redact(text)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize("text", HARMLESS)
def test_ids_code_and_prose_stay(text):
    assert redact(text) == text


def test_the_words_around_a_secret_stay():
    said = "Cannot run: postgres://svc:hunter2@db/app refused X-Token: ab-12, see /home/ann/x.log"
    assert redact(said) == (
        "Cannot run: postgres://svc:[redacted]@db/app refused X-Token: [redacted], see ~/x.log"
    )


def test_invisible_characters_are_dropped():
    assert redact("a\u200b\u202e\u2060\ufeff\U000e0041\U000e0100\ufe0fb") == "ab"
    assert redact("a\u3164\ufe0f") == "a"


PIECES = st.sampled_from([*SECRETS, *HARMLESS, *" \n\"'`:=@/\\", "password", "/home/", "\u200b"])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(PIECES, max_size=6).map("".join))
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "path",
    [".env", "app/.env.local", "x.env", "id_rsa", "tls/a.pem", ".npmrc", "k8s/db-secrets.yaml"],
)
def test_a_secret_file_is_known_by_its_name(path):
    assert is_secret_file(path)


@pytest.mark.parametrize("path", [".env.example", "src/env.ts", "src/secrets.py", "id_rsa.pub"])
def test_code_and_samples_are_no_secret_files(path):
    assert not is_secret_file(path)


@given(st.data())
@settings(max_examples=5)
def test_every_name_that_the_scanner_knows_gets_past_our_first_look(data):
    for pattern in DENYLIST:
        name = data.draw(st.from_regex(pattern.replace(".*", ""), fullmatch=True))
        assert is_secret_name(name), name


def test_a_mask_does_not_turn_the_prose_before_it_into_a_secret():
    once = redact("password= " * 30)

    assert redact(once) == once
