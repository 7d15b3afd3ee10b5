"""Runs workflows/action.yml as a runner would: its own scripts, with a runner's environment.

A folder of tar files stands in for GitHub's cache. The install step needs a package index, so it
runs only if INSTALL_THE_ACTION is set; otherwise the installed repacket stands in for its result.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

FOLDER = Path(__file__).parents[2] / "workflows"
ACTION = yaml.safe_load((FOLDER / "action.yml").read_text())
REALLY_INSTALL = bool(os.environ.get("INSTALL_THE_ACTION"))

_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
_TERM = re.compile(r"(?P<text>'[^']*')|(?P<name>[a-z]+(?:\.[\w-]+)+)|&&|\|\||!cancelled\(\)")
_BASH = ("bash", "--noprofile", "--norc", "-e", "-o", "pipefail")
# What the machine's own installers may need to reach their index.
_FOR_PIP = {
    name: value
    for name, value in os.environ.items()
    if re.match(r"PIP_|UV_|SSL_|REQUESTS_CA|(?i:https?_proxy|no_proxy)", name)
}


def expand(value, contexts):
    """Fill in `${{ }}`, for names, strings, comparisons, `&&` and `||`. Unknown names are empty."""

    def as_python(term):
        if term["name"]:
            return repr(contexts.get(term["name"], ""))
        return term["text"] or {"&&": "and", "||": "or", "!cancelled()": "True"}[term[0]]

    def evaluate(found):
        result = eval(_TERM.sub(as_python, found[1]), {})
        return str(result).lower() if isinstance(result, bool) else result

    return _EXPRESSION.sub(evaluate, str(value))


@dataclass
class Job:
    code: int
    log: str
    summary: str
    outputs: dict
    seconds: dict  # of each step that ran, by its id


class Runner:
    """Each job starts on an empty disk, as a hosted one does, and shares only the cache."""

    def __init__(self, folder, *, really_install=REALLY_INSTALL):
        self.temp, self.home, self.cache = folder / "temp", folder / "home", folder / "cache"
        self.cache.mkdir()
        self.python = sys._base_executable  # what setup-python gives; "" where it fails
        self._really_install = really_install

    def workflow(self, name, github, *, secrets, inputs=None, event=None, **how):
        """Run the action as one of the workflow files calls it."""
        workflow = yaml.safe_load((FOLDER / f"repacket-{name}.yml").read_text())
        contexts = {f"secrets.{key}": value for key, value in secrets.items()}
        contexts |= {f"github.event.{key}": value for key, value in (event or {}).items()}
        if inputs is not None:
            declared = workflow[True]["workflow_dispatch"]["inputs"]  # YAML reads `on` as true
            defaults = {key: str(spec.get("default", "")).lower() for key, spec in declared.items()}
            assert inputs.keys() <= declared.keys()
            contexts |= {f"inputs.{key}": value for key, value in (defaults | inputs).items()}
        given = workflow["jobs"]["review"]["steps"][-1]["with"]
        return self.action(github, {key: expand(given[key], contexts) for key in given}, **how)

    def action(self, github, inputs, env=None):
        """The workspace is the current folder, and `env` is the job's own."""
        assert inputs.keys() <= ACTION["inputs"].keys()
        env = env or {}
        contexts = {"github.token": github.token, "steps.python.outputs.python-path": self.python}
        contexts |= {f"env.{name}": value for name, value in env.items()}
        for name, spec in ACTION["inputs"].items():
            contexts[f"inputs.{name}"] = inputs.get(name, expand(spec.get("default", ""), contexts))

        for folder in (self.temp, self.home):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        (summary := self.temp / "summary").touch()
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "CI": "true",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(FOLDER),
            "GITHUB_API_URL": github.url,
            "GITHUB_SERVER_URL": os.environ["GITHUB_SERVER_URL"],
            "GITHUB_REPOSITORY": "acme/app",
            "GITHUB_WORKSPACE": str(Path.cwd()),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        job = Job(0, "", "", {}, {})
        for step in ACTION["runs"]["steps"][1:]:
            condition = step.get("if", "true")
            if (job.code and "!cancelled()" not in condition) or expand(condition, contexts) in (
                "",
                "false",
            ):
                continue
            began = time.monotonic()
            outputs = (
                self._use(step, contexts)
                if "uses" in step
                else self._run(step, contexts, environment | env, job)
            )
            job.seconds[step["id"]] = time.monotonic() - began
            contexts |= {f"steps.{step['id']}.outputs.{key}": outputs[key] for key in outputs}
        job.summary = summary.read_text()
        job.outputs = {
            key: expand(spec["value"], contexts) for key, spec in ACTION["outputs"].items()
        }
        return job

    def _use(self, step, contexts):
        """actions/cache/save or actions/cache/restore."""
        given = {name: expand(value, contexts) for name, value in step["with"].items()}
        exact = self.cache / given["key"]
        if "/save@" in step["uses"]:
            paths = [path for path in given["path"].splitlines() if Path(path).exists()]
            subprocess.run(["tar", "--format=posix", "-cPf", exact, *paths], check=True)
            return {}
        found = self.cache.glob(f"{given.get('restore-keys', given['key'])}*")
        if not (newest := max(found, key=os.path.getmtime, default=None)):
            return {}
        subprocess.run(["tar", "-xPf", newest], check=True)
        return {"cache-hit": str(newest == exact).lower(), "cache-matched-key": newest.name}

    def _run(self, step, contexts, environment, job):
        if step["id"] == "install":
            if not self._really_install:
                (self.temp / "repacket-venv").mkdir()
                (self.temp / "repacket-venv/bin").symlink_to(sysconfig.get_path("scripts"))
                return {}
            environment |= _FOR_PIP
            environment |= {"HOME": os.environ["HOME"], "UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"}
        script, output = self.temp / f"{step['id']}.sh", self.temp / f"{step['id']}.output"
        script.write_text(step["run"])
        output.touch()
        own = {name: expand(value, contexts) for name, value in step["env"].items()}
        done = subprocess.run(
            [*_BASH, script],
            env=environment | own | {"GITHUB_OUTPUT": str(output)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        job.code, job.log = job.code or done.returncode, job.log + done.stdout
        return dict(line.split("=", 1) for line in output.read_text().splitlines())
