"""Takes secrets, home paths and invisible characters out of text that is about to leave us.

What a provider's key looks like, which names hold secrets and how random a key is are the rules
of detect-secrets. Only the syntax around a secret is ours: URLs, headers, assignments and PEM.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import PurePosixPath

MASK = "[redacted]"
JOINER = "\u2060"  # invisible; our own quoting puts it in to end a mention or a marker

# Unicode's default-ignorable code points, but for the joiner and the selector of emoji style.
_INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2061-\u206f\u3164\ufe00-\ufe0e\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_STRAY_EMOJI_STYLE = re.compile(r"(?<![\u203c-\u3299\U0001f000-\U0001faff])\ufe0f")
_MAY_HOLD_SECRET = re.compile(r"[:=/]|-[-u]|[\w.+-]{12}")
_HOME = re.compile(
    r"(?<![\w.~)\]}-])(?:(?:/mnt/[a-z]|/var|[A-Za-z]:)?(?:/home|/Users)/[\w.@-]*\w|/root(?=/)"
    r"|[A-Za-z]:\\{1,2}Users\\{1,2}(?:[\w.-]+(?: [\w.-]+){1,2}(?=\\)|[\w.-]+))"
)
_FLATTENED_HOME = re.compile(r"(?<=projects/)-(?:home|Users)-\w+")  # as agents name their stores
# Each name that the scanner knows has one of these. Loading it takes longer than judging a packet.
_MAY_NAME_SECRET = re.compile(r"key|pass|pwd|secret|token|credential|contrase|sig", re.IGNORECASE)
_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)"
    r"(?:(?:\s|\\[rn]|[>\"'])*+(?:[A-Za-z-]{4,12}: [\w,.-]++|[A-Za-z0-9+/=]++))++"
)
_URL_PASSWORD = re.compile(
    r'(://[^\s:/@`"]{0,200}+:)(?!\d{1,5}[/?#]|//|\$\{|\[redacted\]@)'
    r'[^\s`"]{1,300}?@(?![^\s/@`"]{0,99}@)'
)
_URL_TOKEN = re.compile(r"(?<=://)[\w-]{20,300}+(?=@|:@|:x-oauth-basic@|:\[redacted\]@)")
_CREDENTIAL = r"(?![$<{\[\\])[^\s\"'`]"
_HEADER = re.compile(
    rf"""(?ix)( authorization["']?[ \t]?[:=][ \t]?["']?(?:bearer|basic|token|digest|apikey)[ ]
                  (?=[^\s"'`]{{6}})
              | authorization["']?:[ \t]?["']?(?=[^\s"'`]{{16}})
              | \bbearer[ ](?=[\w.~+/-]{{12}})(?=[a-z._~+/-]{{0,60}}(?-i:[\dA-Z]))
              | (?<=[ ])(?:-u|--user)[ ]["']?[a-z][^\s:]{{0,99}}:(?!/)
              ){_CREDENTIAL}[^\s"'`]*"""
)
_COOKIE = re.compile(r"(?i)(\bcookie: ?)[\w.-]{1,99}=[^\s\"'`;]+(?:; ?[\w.-]{1,99}=[^\s\"'`;]+)*")
_NAME = re.compile(
    r"""(?<![\w.-])(?: (?P<name>[\w.-]++) (?P<sign>\\?["']?\]?[ \t]{0,40}+
                        (?::[ ]?(?:str|string)[ ]?=|:=|=>|=(?!=)|:(?![:/]))[ \t]{0,40}+)
                     | (?P<flag>--[\w-]++)[ ] )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""\\?(?P<quote>["'])(?P<quoted>[^\n`]{1,2000}?)\\?(?P=quote)
      | ["']?(?P<bare>[^\s"'`]+)""",
    re.VERBOSE,
)
_STAND_IN = re.compile(r"[$<{\[(\\%*…&|>=-]|\.\.\.|~/")  # a variable, a placeholder or our mask
_EXPRESSION = re.compile(
    r"(?:[A-Za-z_][\w.?]*[(\[<]|[a-z_]+(?:\??\.[A-Za-z_]+)+\W*$|[\d,.]{1,5}\W*$"
    r"|(?i:none|null|nil|undefined|true|false|str|string|bytes|int|bool|await|new)\W*$)"
)
_WORD = re.compile(r"[A-Za-z]?[a-z_]+(?:[A-Z][a-z]+)*\W*$")
_MORE_PROSE = re.compile(r" (?:[A-Za-z~]|\[redacted\])")
_RUN = re.compile(r"(?:https://hooks\.)?[A-Za-z0-9_.+/=-]{16,}")
_RANDOM = re.compile(r"[A-Za-z0-9_+-]{24,}")
_MIXED = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)(?=[a-z0-9]*+[A-Z])[A-Za-z0-9]{16}")
_AGENT_ID = re.compile(r"(?:ses|msg|prt|call|toolu|req|resp|chatcmpl|evt|[A-Z]{1,4}(?=_kw))[_-]")
_WINDOW = 512  # the scanner's patterns backtrack, so they see a long run in pieces
_PASSES = 4  # masking one secret can uncover the start of the next

_SECRET_FILE = re.compile(
    r"""(?ix) (?:.*\.)?env(?:rc)? | \.env[._-].* | id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w+)?
      | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|tfvars|tfstate|secrets?)
      | [._](?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|dev\.vars)
      | (?:.*[._-])?(?:secrets?|credentials?|service[_-]?account(?:[_-]?key)?|kubeconfig)
        (?:(?:[._-].*)?\.(?:json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|csv|enc))?
      | auth\.json | shadow"""
)
_SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".docker", ".secrets"})
_SAMPLE_SUFFIXES = frozenset({".example", ".sample", ".template", ".dist", ".pub"})


def redact(text: str) -> str:
    """Return `text` without secrets, home paths and invisible characters.

    Call it before cutting a text short, as half a key is no longer recognised.
    """
    return (_redact_short if len(text) < 500 else redact_quoted)(text.replace(JOINER, ""))


def redact_quoted(text: str) -> str:
    """Redact text that we have already quoted, and keep the joiners that disarm its markup."""
    if not text.isascii():
        text = _STRAY_EMOJI_STYLE.sub("", _INVISIBLE.sub("", text))
    for _ in range(_PASSES if _MAY_HOLD_SECRET.search(text) else 0):
        before, text = text, _mask(text)
        if text == before:
            break
    return text


_redact_short = lru_cache(1024)(redact_quoted)  # a long run says the same things many times


@lru_cache(1024)
def is_secret_name(name: str) -> bool:
    """Whether a variable, a header or a flag of this name holds a secret."""
    name = name[-60:].replace("-", "_")
    if not _MAY_NAME_SECRET.search(name) or name.lower().endswith("dedupe_key"):
        return False
    return bool(scanner_rules().secret_name.search(name))


def is_secret_file(path: str | PurePosixPath) -> bool:
    """Whether a file's name says that it holds secrets, so that none of its lines may be shown."""
    file = PurePosixPath(str(path).replace("\\", "/"))
    if file.suffix.lower() in _SAMPLE_SUFFIXES:
        return False
    in_secret_folder = not _SECRET_FOLDERS.isdisjoint(file.parts[:-1])
    return in_secret_folder or bool(_SECRET_FILE.fullmatch(file.name[-255:]))


@dataclass(frozen=True, slots=True)
class ScannerRules:
    keys: tuple[re.Pattern[str], ...]
    secret_name: re.Pattern[str]
    is_random: Callable[[str], bool]


@cache
def scanner_rules() -> ScannerRules:
    """Borrow the scanner's rules. Its own scan is not run, so nothing is verified online."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
    from detect_secrets.plugins.keyword import DENYLIST

    plugins: list[type] = list(get_mapping_from_secret_type_to_class().values())
    detectors = [plugin() for plugin in plugins if issubclass(plugin, RegexBasedDetector)]
    names = "|".join([*DENYLIST, "passphrase", "credentials?", "access_?key", "signature"])
    entropy = Base64HighEntropyString()
    return ScannerRules(
        keys=tuple(pattern for detector in detectors for pattern in detector.denylist),
        secret_name=re.compile(rf"(?i:(?:{names})(?:_?(?:key|base|value|\d+))*|^sig)$|[A-Z]_KEY$"),
        is_random=lambda word: entropy.calculate_shannon_entropy(word) > entropy.entropy_limit,
    )


def _mask(text: str) -> str:
    text = _PRIVATE_KEY.sub(rf"\1{MASK}", text)
    text = _URL_TOKEN.sub(MASK, _URL_PASSWORD.sub(rf"\1{MASK}@", text))
    text = _COOKIE.sub(rf"\1{MASK}", _HEADER.sub(rf"\1{MASK}", text))
    text = _RUN.sub(_mask_key, _mask_assignments(text))
    return _HOME.sub("~", _FLATTENED_HOME.sub("~", text))


def _mask_key(found: re.Match[str]) -> str:
    """Mask a run of key characters from where a key starts: a rule may know only its first part."""
    run = found[0]
    if not re.search(r"[A-Z]|\d.*[g-z]|[a-z]{16}", run[: 2 * _WINDOW]) and len(run) <= _WINDOW:
        return run  # a plain path, a number or a commit
    rules = scanner_rules()
    starts = [
        word.start()
        for word in _RANDOM.finditer(run)
        if _MIXED.search(word[0]) and not _AGENT_ID.match(word[0]) and rules.is_random(word[0])
    ]
    for at in range(0, len(run), _WINDOW // 2):
        keys = [key for rule in rules.keys if (key := rule.search(run, at, at + _WINDOW))]
        if keys:
            starts += [key.start() for key in keys]
            break
    if not starts:
        return run
    return run[: min(starts)] + MASK + run[len(run.rstrip(".")) :]


def _mask_assignments(text: str) -> str:
    """Mask each value that is given to a secret's name, as in `password: x` or `--token x`."""
    kept: list[str] = []
    done = seen = 0
    for named in _NAME.finditer(text):
        name = (named["name"] or named["flag"])[-60:]
        if named.start() < seen or not is_secret_name(name):
            continue
        value = _VALUE.match(text, named.end(), named.end() + 4096)
        if value and (secret := _secret_span(named, name, value)):
            kept += [text[done : secret[0]], MASK]
            done = seen = secret[1]
    return "".join([*kept, text[done:]])


def _secret_span(named: re.Match[str], name: str, value: re.Match[str]) -> tuple[int, int] | None:
    """Where the secret stands in `value`; None if it is code, prose or a placeholder."""
    text, words = named.string, value["quoted"] or value["bare"]
    if _STAND_IN.match(words) or not words.strip(" ,;)}"):
        return None
    if value["quoted"]:
        return value.span("quoted")
    before = text[named.start() - 1 : named.start()]
    if _EXPRESSION.match(words) or (named["sign"] == ":" and before in ("/", ":")):
        return None  # the second is a path with its line, or part of a dedupe key
    in_environment = named["sign"] == "=" and (name.isupper() or before in ("?", "&"))
    if _WORD.match(words) and not in_environment:
        goes_on = _MORE_PROSE.match(text, value.end())
        is_variable = is_secret_name(words.rstrip(",;)")[-60:])
        if is_variable or name.lower().endswith("token") or (goes_on and named["sign"] != "="):
            return None
    if before in ("?", "&"):
        words = words.partition("&")[0]
    return value.start("bare"), value.start("bare") + len(words.rstrip(",;)}."))
