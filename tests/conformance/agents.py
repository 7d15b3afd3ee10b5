"""The pinned agents, and how each is pointed at the scripted model and run with no terminal."""

import json
from collections.abc import Callable
from dataclasses import dataclass

NODE = "node@26.15.1"
KEY = "not-a-real-key"
FORBIDDEN = "rmdir"  # a rule denies it, in the agents that have rules


@dataclass(frozen=True)
class Agent:
    name: str
    package: str
    configure: Callable  # (home, url) -> its environment; writes its settings
    start: str
    resume: str
    shell_call: Callable  # command -> (tool, arguments)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def claude(home, url):
    rules = {"allow": ["Bash"], "deny": [f"Bash({FORBIDDEN}:*)"], "defaultMode": "default"}
    save(home / ".claude/settings.json", {"permissions": rules})
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def codex(home, url):
    """With no model named it runs commands through scripts, as it does for its users."""
    settings = f"""
        model_provider = "scripted"
        approval_policy = "never"
        sandbox_mode = "danger-full-access"
        analytics.enabled = false
        features = {{ plugins = false, apps = false, daemon_auto_start = false }}
        model_providers.scripted = {{ name = "s", base_url = "{url}/v1", wire_api = "responses" }}
    """
    save(home / ".codex/config.toml", settings)
    rule = f'prefix_rule(pattern=["{FORBIDDEN}"], decision="forbidden")\n'
    save(home / ".codex/rules/default.rules", rule)
    return {}


def codex_script(command):
    arguments = json.dumps({"cmd": command, "yield_time_ms": 20_000})
    return "exec", f"const ran = await tools.exec_command({arguments});\ntext(ran.output);"


def pi(home, url):
    provider = {"api": "openai-completions", "baseUrl": f"{url}/v1", "apiKey": KEY}
    provider["models"] = [{"id": "model"}]
    save(home / ".pi/agent/models.json", {"providers": {"scripted": provider}})
    return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


def opencode(home, url):
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"model": {}}}
    provider["options"] = {"baseURL": f"{url}/v1", "apiKey": KEY}
    settings = {"model": "scripted/model", "provider": {"scripted": provider}, "snapshot": False}
    rules = {"bash": {"*": "allow", f"{FORBIDDEN} *": "deny"}, "doom_loop": "allow"}
    save(home / ".config/opencode/opencode.json", settings | {"permission": rules})
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")
    return {f"OPENCODE_DISABLE_{name}": "1" for name in switches} | {"npm_config_offline": "true"}


def gemini(home, url):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    save(home / ".gemini/settings.json", settings | {"privacy": {"usageStatisticsEnabled": False}})
    return {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": KEY,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def shell(tool):
    return lambda command: (tool, {"command": command})


AGENTS = [
    Agent(
        "claude",
        "@anthropic-ai/claude-code@2.1.358",
        claude,
        "claude -p",
        "claude --continue -p",
        shell("Bash"),
    ),
    Agent(
        "codex",
        "@openai/codex@0.177.3",
        codex,
        "codex exec --skip-git-repo-check",
        "codex exec --skip-git-repo-check resume --last",
        codex_script,
    ),
    Agent(
        "pi",
        "@earendil-works/pi-coding-agent@1.10.0",
        pi,
        "pi --model scripted/model -p",
        "pi --model scripted/model --continue -p",
        shell("bash"),
    ),
    Agent(
        "opencode",
        "opencode-ai@1.19.5",
        opencode,
        "opencode run --pure",
        "opencode run --pure --continue",
        shell("bash"),
    ),
    Agent(
        "gemini",
        "@google/gemini-cli@0.72.0",
        gemini,
        "gemini -m gemini-2.5-flash --approval-mode yolo -p",
        "gemini -m gemini-2.5-flash --approval-mode yolo --resume latest -p",
        shell("run_shell_command"),
    ),
]
