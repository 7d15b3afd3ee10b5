"""Runs workflows/action.yml as a runner would: its own scripts, with a runner's environment.

The install step needs a package index, so it runs only if INSTALL_THE_ACTION is set. Otherwise
the installed repacket stands in for what that step makes.
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

FOLDER = Path(__file__).parents[2] / "workflows"
ACTION = yaml.safe_load((FOLDER / "action.yml").read_text())
REALLY_INSTALL = bool(os.environ.get("INSTALL_THE_ACTION"))

_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
_TERM = re.compile(r"(?P<text>'[^']*')|(?P<name>[a-z]+(?:\.[\w-]+)+)|&&|\|\|")
_BASH = ("bash", "--noprofile", "--norc", "-e", "-o", "pipefail")
# What the machine's own installers may need to reach their index.
_FOR_PIP = re.compile(r"PIP_|UV_|SSL_|REQUESTS_CA|HOME$|(?i:https?_proxy|no_proxy)")


def expand(value, contexts):
    """Fill in `${{ }}`, for names, strings, `!=`, `&&` and `||`. An unknown name is empty."""

    def as_python(term):
        if term["name"]:
            return repr(contexts.get(term["name"], ""))
        return term["text"] or {"&&": "and", "||": "or"}[term[0]]

    return _EXPRESSION.sub(lambda found: eval(_TERM.sub(as_python, found[1]), {}), str(value))


@dataclass
class Job:
    code: int
    log: str
    summary: str
    outputs: dict


class Runner:
    def __init__(self, temp):
        self.temp = temp
        self._contexts = {
            "runner.temp": str(temp),
            "steps.python.outputs.python-path": sys._base_executable,
        }

    def install(self):
        if not REALLY_INSTALL:
            (self.temp / "repacket-venv").mkdir()
            (self.temp / "repacket-venv/bin").symlink_to(sysconfig.get_path("scripts"))
            return
        for_pip = {name: value for name, value in os.environ.items() if _FOR_PIP.match(name)}
        done = self._step("install", self._contexts, for_pip, self.temp)
        assert done.returncode == 0, done.stdout

    def workflow(self, name, github, *, secrets, inputs=None, **how):
        """Run the action as one of the workflow files calls it."""
        workflow = yaml.safe_load((FOLDER / f"repacket-{name}.yml").read_text())
        contexts = {f"secrets.{key}": value for key, value in secrets.items()}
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
        contexts = self._contexts | {"github.token": github.token}
        contexts |= {f"env.{name}": value for name, value in env.items()}
        for name, spec in ACTION["inputs"].items():
            contexts[f"inputs.{name}"] = inputs.get(name, expand(spec.get("default", ""), contexts))

        files = Path(tempfile.mkdtemp(dir=self.temp))
        summary, output = files / "summary", files / "output"
        summary.touch()
        output.touch()
        environment = {
            "HOME": str(files),
            "HF_HUB_OFFLINE": "1",  # a runner would fetch the scope model if it came to need it
            "GITHUB_API_URL": github.url,
            "GITHUB_SERVER_URL": os.environ["GITHUB_SERVER_URL"],
            "GITHUB_REPOSITORY": "acme/app",
            "GITHUB_WORKSPACE": str(Path.cwd()),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_OUTPUT": str(output),
        }
        done = self._step("review", contexts, environment | env, Path.cwd())

        for line in output.read_text().splitlines():
            name, value = line.split("=")
            contexts[f"steps.review.outputs.{name}"] = value
        outputs = {key: expand(spec["value"], contexts) for key, spec in ACTION["outputs"].items()}
        return Job(done.returncode, done.stdout, summary.read_text(), outputs)

    def _step(self, step_id, contexts, environment, workspace):
        [step] = [step for step in ACTION["runs"]["steps"] if step["id"] == step_id]
        script = self.temp / f"{step_id}.sh"
        script.write_text(step["run"])
        from_runner = {
            "PATH": os.environ["PATH"],
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(FOLDER),
            "RUNNER_TEMP": str(self.temp),
        }
        own = {name: expand(value, contexts) for name, value in step["env"].items()}
        return subprocess.run(
            [*_BASH, script],
            cwd=expand(step.get("working-directory", workspace), contexts),
            env=from_runner | environment | own,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
