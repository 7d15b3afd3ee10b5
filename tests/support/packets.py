"""Packets for tests: a healthy one of each kind, and one that is typed wrongly."""

_KEYS = {
    "triage": "triage:{repo}:issue:{number}",
    "small_fix": "fix:{repo}:issue:{number}",
    "ci_investigation": "triage:{repo}:issue:{number}",
    "feature_slice": "slice:{repo}:issue:{number}:slice-1",
    "pr_shepherd": "pr:{repo}:pr:{pull}",
    "second_pass": "second-pass:{repo}:{number}:pass-1",
}

FIX_CRITERIA = (
    "Add a guard so that an upload of zero bytes is rejected with a clear error",
    "Add a regression test that uploads an empty file",
)
TRIAGE_CRITERIA = (
    "Determine whether an empty upload still crashes the importer",
    "Report the finding on the issue",
)


def packet(kind="small_fix", number=7, repo="acme/app", **payload_overrides):
    """A packet that is valid and healthy. A pr_shepherd's pull request is `number` + 100."""
    looks_only = kind in ("triage", "ci_investigation")
    url = f"https://github.com/{repo}/issues/{number}"
    payload = {
        "schema": "repo-task/v1",
        "kind": kind,
        "repo": repo,
        "issue": {"number": number, "url": url, "title": "An empty upload crashes the importer"},
        "problem": "The importer crashes when an uploaded file is empty.",
        "evidence": ["Two crash reports from last week end in the importer"],
        "acceptance": list(TRIAGE_CRITERIA if looks_only else FIX_CRITERIA),
        "tests": ["The verdict is on the issue" if looks_only else "pytest tests/test_importer.py"],
        "scope": {"include": ["src/importer.py"], "exclude": ["The upload form"]},
        "risk": {"level": "low", "flags": []},
        "priority_reason": "One bad file stops a whole import.",
        "timebox_minutes": 20 if kind == "triage" else 45,
        "context_refs": [url],
        "dedupe": {"checked_at": "2026-03-02T08:00:00Z", "basis": "The queue was searched."},
    }
    if kind == "feature_slice":
        payload["slice"] = {
            "parent_issue": number,
            "number": 1,
            "criterion": "Empty uploads are rejected",
            "done_check": "pytest tests/test_importer.py",
            "owned_paths": ["src/importer.py"],
        }
    if kind == "second_pass":
        payload["review"] = {
            "verdict_note_url": f"{url}#issuecomment-5",
            "gap_list": ["Empty archives still crash"],
            "pass": 1,
            "pass_cap": 2,
        }
    if kind == "pr_shepherd":
        payload["prs"] = [{"number": number + 100}]
    key = _KEYS.get(kind, _KEYS["small_fix"]).format(repo=repo, number=number, pull=number + 100)
    return {
        "queue": "general",
        "title": f"{'Triage' if looks_only else 'Fix'} {repo}#{number}: empty uploads crash",
        "body": "Filed from the open issue.",
        "priority": 30,
        "dedupe_key": f"repo-health:v1:{key}",
        "payload": payload | payload_overrides,
    }


def mistyped(number=7, repo="acme/app", **payload_overrides):
    """Triage of a confirmed defect, whose criteria demand a fix and a test in so many words."""
    demands = {
        "evidence": ["Confirmed by reading the importer: it takes the first row without a check"],
        "acceptance": list(FIX_CRITERIA),
        "tests": ["pytest tests/test_importer.py"],
    }
    return packet("triage", number, repo, **demands | payload_overrides)
