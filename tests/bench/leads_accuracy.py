"""How often leads name the file that an issue's real fix changed, beside plain BM25.

    python -m tests.bench.leads_accuracy CASES CLONES [--fit]

CASES is JSONL, with `repo`, `commit` (before the fix), `text`, and `file` or `files`. `lines`,
which maps each file to the lines that the fix changed, is optional. CLONES holds a clone of each
repository at OWNER/NAME. `--fit` prints the weights that explain these cases best.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from repacket.evidence.code.git import Repository
from repacket.evidence.code.leads import LeadFinder
from repacket.evidence.code.leads.index import build_index
from repacket.evidence.code.leads.kinds import FileKind
from repacket.evidence.code.leads.ranking import CHOSEN_WEIGHTS, FITTED_WEIGHTS, Ranker
from repacket.evidence.code.leads.words import terms

COLUMNS = ("first", "top 5", "top 10", "BM25 first", "BM25 top 5", "lines")
SHRINKAGE = 1.0
CASES_A_REPOSITORY = 60  # one with more counts for no more than this


def answers(case):
    return case.get("files") or [case["file"]]


def within(case, paths, count):
    return any(path in answers(case) for path in paths[:count])


def plain_bm25(index, text):
    """Source files by their text alone."""
    scores = index.fields["text"].scores(terms(text)) * index.of_kind[FileKind.SOURCE]
    return [index.files[number].path for number in np.argsort(-scores)[:5]]


def judge(case, repository):
    """A value for each column. The last: a lead in the right file holds a line of the fix."""
    finder = LeadFinder(repository, case["commit"])
    leads = finder.find(case["text"])
    paths, plain = [lead.path for lead in leads], plain_bm25(finder._ranker.index, case["text"])
    changed = case.get("lines", {})
    hits = [
        any(lead.start <= line <= lead.end for line in changed[lead.path])
        for lead in leads
        if lead.path in changed
    ]
    return [
        *(within(case, paths, count) for count in (1, 5, 10)),
        *(within(case, plain, count) for count in (1, 5)),
        hits[0] if hits else np.nan,
    ]


def report(cases, clones):
    rows = defaultdict(list)
    for case in cases:
        row = judge(case, Repository(clones / case["repo"]))
        print(case.get("id", case["commit"]), *row, file=sys.stderr)
        rows[case["repo"]].append(row)
    rows["all"] = [row for group in rows.values() for row in group]
    print(f"{'':28}{'cases':>6}", *(f"{name:>11}" for name in COLUMNS))
    for name, group in rows.items():
        shares = np.ma.masked_invalid(np.array(group, float)).mean(axis=0).filled(np.nan)
        print(f"{name:28}{len(group):6}", *(f"{share:11.1%}" for share in shares))


def example(case, ranker):
    """A case's repository, the signals of its shortlist, and which of those files are right."""
    short = ranker.shortlist(case["text"])
    right = np.array([ranker.index.files[n].path in answers(case) for n in short.numbers])
    return case["repo"], short.signals, right


def fit(examples):
    """Softmax regression by Newton's method, which leaves the chosen weights as they are."""
    repos = [repo for repo, _, _ in examples]
    weights = np.zeros(len(FITTED_WEIGHTS))
    for _ in range(20):
        gradient, curvature = -SHRINKAGE * weights, SHRINKAGE * np.eye(len(weights))
        for repo, signals, right in examples:
            if right.any():
                share = min(1, CASES_A_REPOSITORY / repos.count(repo))
                values = np.array([signals[name] for name in FITTED_WEIGHTS], float).T
                chosen = sum(weight * signals[name] for name, weight in CHOSEN_WEIGHTS.items())
                odds = np.exp(values @ weights + chosen)
                chance = odds / odds.sum()
                gradient += share * (right / right.sum() - chance) @ values
                centred = values - chance @ values
                curvature += share * centred.T * chance @ centred
        weights += np.linalg.solve(curvature, gradient) / 2
    return dict(zip(FITTED_WEIGHTS, weights.round(2).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.cases.read_bytes().splitlines() if line]
    if not arguments.fit:
        report(cases, arguments.clones)
        return
    examples = []
    for case in cases:
        repository, commit = Repository(arguments.clones / case["repo"]), case["commit"]
        examples.append(example(case, Ranker(repository, commit, build_index(repository, commit))))
    print(json.dumps(fit(examples), indent=4))


if __name__ == "__main__":
    main()
