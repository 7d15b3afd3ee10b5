"""The default stop rules. A report seldom names its subject, so each also lists its symptoms."""

import re


def _any(*patterns: str) -> str:
    return rf"\b(?:{'|'.join(patterns)})\b"


_GAP = r"(?:[^\s.;]{1,40} ){0,5}?"
_CHECK_FAILS = (
    r"(?:check\w*|verif\w+|validat\w+|skip\w*|ignor\w+|accept\w*|disabled|trust\w*|compar\w+)"
)
_OUTSIDER = (
    r"(?:anonymous|(?:logged|signed).out|non.(?:admin|member|owner)s?|guests?|viewers?|anyone"
    r"|(?:any|ordinary|regular|read.only|removed|former|deactivated|disabled|suspended|banned)"
    r" (?:user|member|account|visitor|employee|collaborator)s?)"
)

_ROUTING = _any(
    r"permissions?|approvals?|approvers?|(?:auto|pre)-?(?:approv|accept|allow|den[yi])\w*",
    r"access (?:control|check|polic|right|rule)\w*|rbac|acls?|iam|consent|yolo",
    r"(?:allow|deny|ask) ?-?(?:list|rule|pattern)(?:s|ed)?|whitelist\w*|always.allow",
    r"allow.(?:once|always)",
    r"(?:allow|approve|accept)\W?(?:/| or | and )\W?(?:deny|reject)",
    r"(?:['’]s|pending|unanswered|orphan\w*) asks?|asks? (?:is|are|never|from)",
    r"(?:before|without) (?:the |a )?user (?:\w+ )?(?:accept|approv|allow|confirm|agree)\w*",
    r"(?:approve|allow|deny)\W? (?:button|prompt|dialog|decision)s?",
    rf"(?:approv|den[yi])\w* {_GAP}(?:tool|command|subagent)s?",
    rf"(?:tool|command|edit)s? {_GAP}(?:denied|approved|user (?:rejected|declined))",
    rf"(?:runs?|ran|execut\w+|edits?|writes?) {_GAP}without (?:\w+ )?(?:asking|prompt\w*"
    r"|confirm\w+)",
    rf"(?:plan|read.only) (?:mode|agent) {_GAP}(?:writ|edit|modif|delet)\w+",
)
_SECRETS = _any(
    r"secrets?|credentials?|creds|passw(?:or)?ds?|passphrases?|key ?(?:chain|ring|store)s?",
    r"(?:api|ssh|gpg|pgp|private|signing|access|encryption|deploy|master|host|aws|provider"
    r"|cloud|stripe|openai|anthropic|licen[sc]e|admin|account"
    r"|service.(?:role|account))[ _-]?keys?",
    r"(?:access|auth|api|bearer|refresh|oauth|github|gh|gitlab|npm|pypi|slack|bot|personal|login"
    r"|reset|invite|deploy|registry|id|expired|revoked)[ _-]tokens?|bearer|jwts?|pat (?:is|in)",
    r"tokens? (?:refresh|rotat|leak|revo[ck]|expir)\w*|key rotation",
    rf"(?:token|key)s? {_GAP}(?:(?:plain|clear) ?text|(?:un)?(?:redact|mask)ed|leaked|revoked)",
    r"(?:token|key) (?:is |gets |ends up |appears )(?:\w+ )?(?:in|to|into) the (?:\w+ )?(?:logs?"
    r"|url)",
    r"unredacted|redact(?:s|ion|or)?|not redacted|(?<=\.)(?<!\w\.)(?:env|netrc|npmrc|pem)|id.rsa",
    r"kubeconfig|vault",
    r"connection strings?|sops|agenix|(?<!-)token(?!-)",
)
_SECURITY = _any(
    r"security|insecure\w*|vulnerab\w+|cve-\d+|ghsa-\w+|cwe-\d+|exploit\w*|attack\w*|malicious\w*",
    r"xss|csrf|ssrf|rce|xxe|idor|redos|cors|csp|mitm|denial.of.service|zip.slip|clickjack\w*",
    r"(?<!dependency )(?<!fault )(?<!constructor )(?<!context )injection|cross.site",
    rf"symlinks? {_GAP}(?:overwrit|escap|outside)\w*|audit (?:log|trail|entry|entries)",
    r"(?:predictable|weak) (?:\w+ )?(?:ids?|random\w*|hash\w*|ciphers?)|math\.random|nonces?",
    r"private (?:channel|message|repo|project|data|file)\w*|personal data",
    r"can (?:read|see|view|open|edit|delete|download|access) (?:any|every|all|other)\w*",
    r"(?:path|directory) traversal|open redirect|prototype pollution|privilege\w*|sudo|setuid",
    r"spoof\w*|impersonat\w+|hijack\w*|brute.forc\w+|untrusted|unsaniti[sz]ed|(?<!-)crafted",
    r"o?auth[nz]?|oauth2|oidc|saml|sso|[2m]fa|totp|(?:un|re)?authenticat\w+|(?:un)?authori[sz]\w+",
    r"(?:en|de|unen)crypt\w*|http-?only|same-?site|session (?:cookie|fixation)s?|pii",
    r"world.(?:read|writ)\w+|(?:mode|chmod) 0?(?:777|666)|arbitrary (?:code|commands?|files?)",
    r"(?:tls|ssl|cert|certificate|(?<!function )(?<!method )signature"
    rf"|hmac)s? {_GAP}{_CHECK_FAILS}",
    rf"{_CHECK_FAILS} {_GAP}(?:tls|ssl|cert|certificate|hmac"
    r"|(?:webhook|request|payload) signature)s?",
    rf"sandbox\w* {_GAP}(?:escap\w+|outside|bypass\w*)|(?:escap|bypass)\w+ (?:\w+ ){{0,2}}sandbox",
    rf"(?:read|writ|extract|escap|delet)\w* {_GAP}outside (?:of )?(?:the|its) (?:\w+ )?"
    r"(?:workspace|root|project|directory|folder)",
    r"(?<=\.\./\.\./)\w+|readable (?:by|to) (?:all|any\w*|every\w*|other\w*)|guess(?:able|ing the)",
    rf"(?:log|sign).?in {_GAP}(?:attempts?|redirects?|lockout|bypass\w*|rate.limit\w*|throttl\w+)",
    rf"(?:invite|invitation|reset|magic|share|signed) (?:link|url)s? {_GAP}(?:reus|expir|revo)\w+",
    r"admin (?:flag|role|rights|access|only)|(?:become|becomes|made) (?:an )?admin|superuser",
    r"as root",
    r"script tags?|(?<=<)script|javascript(?=:\S)|onerror",
    rf"(?:concatenat|interpolat|unescaped|unquoted)\w* {_GAP}(?:sql|shell|query|html)",
    rf"(?:passed|handed|goes) {_GAP}(?:to|into) (?:eval|exec|pickle|sh -c|the shell)|shell=true",
    rf"{_OUTSIDER} (?:\w+ ){{0,4}}?(?:can|could|able to|keeps?|still) (?:still )?"
    r"(?:read|see|view|open|edit|delete|download|list|access|call|change|(?:log|sign) in)",
    r"(?:an)?other (?:user|tenant|customer|account|people|person|org\w*)(?:['’]s|s['’])",
    r"someone else['’]s|cross.tenant|(?:across|between) tenants",
    r"without (?:logging|signing|being (?:logged|signed)) in",
    r"(?:valid|works?|active|usable) after (?:log|sign)(?:ging|ing)?.?out",
)

STOP_RULES = {
    "approval or permission routing": _ROUTING,
    "secrets": _SECRETS,
    "security": _SECURITY,
}

_FILES = re.compile(
    r"\b(?:eacces|eperm|errno|chmod|umask|executable|exec bit|read-only|mkdir"
    r"|(?:file|folder|directory|unix|posix) permissions?|permissions? bits?)\b"
    r"|\bpermission ?(?:denied|error)\b.{0,80}(?:\b(?:file|folder|dir|directory|cache)\b| /\w)",
    re.IGNORECASE,
)
_GRANTS = re.compile(
    r"\b(?:ask|prompt|request|rule|tool|agent|subagent|session|role|grant|allow|mode\b|other"
    r"|everyone|world|wide|loose|check|bypass|skip|without|count)",
    re.IGNORECASE,
)
_OTHER_TOKENS = re.compile(
    r"\d[ k]+token|\b(?:count|usage|limit|budget|cap\b|max|cost|pric|bill|estimat|window|context"
    r"|stream|model"
    r"|llm"
    r"|completion|prompt|output|input|reasoning|latency|tokens|tokeni[sz]|lex|pars|syntax|grammar"
    r"|highlight|unexpected|cancel|design|colou?r|theme|bucket|pag(?:e|ination)|continuation"
    r"|(?:first|last|next|per|each|every|single|one|stop|eos) token)",
    re.IGNORECASE,
)
_REVIEWS = re.compile(r"\b(?:code ?owners?|reviewers?|before merg\w+|my approval)\b", re.IGNORECASE)


def may_match(rule: re.Pattern[str], text: str) -> bool:
    """The defaults are in lower case, and searching so is several times faster than in any case."""
    return rule.pattern not in STOP_RULES.values() or bool(re.search(rule.pattern, text.lower()))


def is_look_alike(found: re.Match[str]) -> bool:
    """A file's mode, a model's token and a reviewer's approval share only a word with a subject."""
    if found.re.pattern not in STOP_RULES.values():
        return False
    word = found[0].lower()
    near = found.string[max(0, found.start() - 150) : found.end() + 150]
    if word == "token":
        return bool(_OTHER_TOKENS.search(near))
    other_sense = {"permission": _FILES, "approval": _REVIEWS}.get(word.removesuffix("s"))
    return bool(other_sense and other_sense.search(near)) and not _GRANTS.search(near)
