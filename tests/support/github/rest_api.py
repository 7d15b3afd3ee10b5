"""The double's REST. Bodies pass through githubkit's models, which come from GitHub's OpenAPI."""

import re
from urllib.parse import unquote

from msgspec import json

from tests.support.github import state as st
from tests.support.github.state import ApiError

_ROUTE = re.compile(
    r"/repos/(?P<repo>[^/]+/[^/]+)/(?:collaborators/(?P<login>[^/]+)/permission"
    r"|issues/(?P<number>\d+)(?P<labels>/labels(?:/(?P<label>[^/]+))?)?)"
)


def serve(state, account, base, method, path, body):
    """Returns the status, the reply and its headers."""
    try:
        return _serve(state, account, base, method, path, body)
    except ApiError as error:
        return error.status, _checked("BasicError", {"message": str(error)}), {}


def _serve(state, account, base, method, path, body):
    if not (route := _ROUTE.fullmatch(path)):
        raise LookupError(f"the double does not serve {method} {path}")
    if not (repo := state.repos.get(route["repo"].lower())):
        raise ApiError("NOT_FOUND", "Not Found")
    if repo.name.lower() != route["repo"].lower():
        return _redirect(method, base + path.replace(route["repo"], repo.name, 1))
    if route["login"] and method == "GET":
        return 200, _permission(repo, unquote(route["login"])), {}
    number = int(route["number"])
    if number in repo.moved and not route["labels"]:  # what lies under an issue is not redirected
        if not (moved := repo.moved[number]):
            raise ApiError("NOT_FOUND", "This issue was deleted", 410)
        return _redirect(method, f"{base}/repos/{moved.repo.name}/issues/{moved.number}")
    if not (item := repo.items.get(number)):
        raise ApiError("NOT_FOUND", "Not Found")
    match method, bool(route["labels"]), route["label"]:
        case "GET", False, None:
            return 200, _issue(base, item), {}
        case "POST", True, None:
            names = _checked("ReposOwnerRepoIssuesIssueNumberLabelsPostBodyOneof0", body)["labels"]
            st.check_write(account, item)
            st.add_labels(item, [state.label(repo, name) for name in names])
        case "DELETE", True, str(name):
            st.check_write(account, item)
            if (label := repo.labels.get(unquote(name).lower())) not in item.labels:
                raise ApiError("NOT_FOUND", "Label does not exist")
            st.remove_labels(item, [label])
        case _:
            raise LookupError(f"the double does not serve {method} {path}")
    return 200, [_label(base, repo, label) for label in item.labels], {}


def _checked(model, body):
    from githubkit_schemas.latest import models  # slow to load, and most tests send no REST

    getattr(models, model).model_validate_json(json.encode(body), strict=True)
    return body


def _redirect(method, url):
    body = _checked("BasicError", {"message": "Moved", "url": url})
    return 301 if method == "GET" else 307, body, {"Location": url}


def _permission(repo, login):
    if not repo.tells_permissions:
        raise ApiError("FORBIDDEN", "Must have push access to view collaborator permission.")
    role = repo.roles.get(login, "none")
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    body = {"permission": permission, "role_name": role, "user": None}
    return _checked("RepositoryCollaboratorPermission", body)


def _label(base, repo, label):
    body = {
        "id": label.serial,
        "node_id": label.id,
        "url": f"{base}/repos/{repo.name}/labels/{label.serial}",
        "name": label.name,
        "description": None,
        "color": "ededed",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }
    return _checked("Label", body)


def _issue(base, item):
    repo_url = f"{base}/repos/{item.repo.name}"
    url = f"{repo_url}/issues/{item.number}"
    body = {
        "id": item.serial,
        "node_id": item.id,
        "url": url,
        "html_url": url,
        "repository_url": repo_url,
        "labels_url": f"{url}/labels{{/name}}",
        "comments_url": f"{url}/comments",
        "events_url": f"{url}/events",
        "number": item.number,
        "state": "open" if item.state == "open" else "closed",
        "title": item.title,
        "body": item.body,
        "user": None,
        "labels": [_label(base, item.repo, label) for label in item.labels],
        "assignee": None,
        "milestone": None,
        "locked": item.locked,
        "comments": len(item.comments),
        "closed_at": None,
        "created_at": item.created_at,
        "updated_at": item.created_at,
    }
    return _checked("Issue", body)
