"""How often the gates before a promotion err, on model-labelled cases.

Arguments are JSONL files to score in place of the shipped ones. `--misses` prints each error.
"""

import json
import sys
from pathlib import Path

from tests.packets.promotion.scoring import HERE, cases_in, outcome_of


def share(results, wanted):
    chosen = [got != case["want"] for case, got in results if case["want"] == wanted]
    return f"{sum(chosen)} of {len(chosen)}"


def line(results):
    """Criteria that were misread count as a wrong promotion."""
    barred = sum(case["want"] == "ask" for case, _ in results)
    wrong = sum(got.startswith("promote") and got != case["want"] for case, got in results)
    needless = sum(case["want"] == "promote" and got == "ask" for case, got in results)
    return (
        f"{wrong} wrong promotions ({barred} cases bar one), "
        f"{needless} needless questions ({len(results) - barred} allow one)"
    )


def main():
    paths = [Path(name).resolve() for name in sys.argv[1:] if name != "--misses"]
    for path in paths or sorted(HERE.glob("*.jsonl")):
        results = [(case, outcome_of(case)) for case in cases_in(path)]
        gates = {case["gate"]: [] for case, _ in results}
        for case, got in results:
            gates[case["gate"]].append((case, got))
        sized = gates.pop("size", [])
        print(f"{path.stem}: {line([each for gate in gates.values() for each in gate])}")
        for name, gate in gates.items():
            print(f"  {name}: {line(gate)}")
        missed, imagined = share(sized, "too_large"), share(sized, "unexplained_block")
        print(f"  size: {missed} blocks for size missed, {imagined} others taken for one")
        for case, got in results if "--misses" in sys.argv else ():
            if got != case["want"]:
                print(f"    {got}: {json.dumps(case, ensure_ascii=False)}")


if __name__ == "__main__":
    main()
