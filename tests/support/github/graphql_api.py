"""The double's GraphQL, run by graphql-core against schema.graphql."""

from dataclasses import dataclass
from functools import cache, lru_cache
from operator import attrgetter
from pathlib import Path

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

from tests.support.github import state as st
from tests.support.github.state import ApiError

MAX_NODES = 500_000


@dataclass
class Call:
    state: st.State
    account: st.Account
    remaining: int
    connections: int = 0
    nodes: int = 0

    @property
    def points(self):
        """GitHub charges a point for each hundred connections."""
        return max(1, round(self.connections / 100))


def run(call, document, variables):
    tree, problems = _checked(document)
    if problems:
        return {"errors": [problem.formatted for problem in problems]}
    result = execute_sync(schema(), tree, context_value=call, variable_values=variables)
    if call.nodes > MAX_NODES:
        return {"errors": [{"type": "MAX_NODE_LIMIT_EXCEEDED", "message": "Too many nodes"}]}
    body = {"data": result.data}
    if result.errors:
        body["errors"] = [_formatted(error) for error in result.errors]
    return body


@lru_cache(maxsize=256)
def _checked(document):
    try:
        tree = parse(document, no_location=True)
    except GraphQLError as error:
        return None, [error]
    return tree, validate(schema(), tree)


def _formatted(error):
    if isinstance(error.original_error, ApiError):
        return error.formatted | {"type": error.original_error.kind}
    if error.path:
        raise error  # a reply that breaks the schema, or a bug in the double
    return error.formatted


def _page(info, items, first=None, last=None, after=None, before=None):
    size = first or last
    if not size or not 1 <= size <= 100:
        raise ApiError("EXCESSIVE_PAGINATION", "`first` or `last` must be from 1 to 100")
    info.context.connections += 1
    info.context.nodes += size
    start, end = int(after or 0), len(items) if before is None else int(before)
    start, end = (start, min(end, start + size)) if first else (max(start, end - size), end)
    page_info = {
        "hasPreviousPage": start > 0,
        "hasNextPage": end < len(items),
        "startCursor": str(start),
        "endCursor": str(end),
    }
    return {"pageInfo": page_info, "nodes": items[start:end], "edges": items[start:end]}


def _repository(_, info, owner, name):
    if repo := info.context.state.repos.get(f"{owner}/{name}".lower()):
        return repo
    raise ApiError(
        "NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'."
    )


def _item(repo, _, number):
    if item := repo.items.get(number):
        return None if _is_broken(item, "") else item
    message = f"Could not resolve to an issue or pull request with the number of {number}."
    raise ApiError("NOT_FOUND", message)


def _is_broken(item, field):
    if kind := item.broken.get(field):
        raise ApiError(kind, "Something went wrong while executing your query.")
    return field in item.broken


def _unless_hidden(node):
    """graphql-core turns an exception in a list into a null, and an error at that index."""
    try:
        return None if isinstance(node, st.Item) and _is_broken(node, "") else node
    except ApiError as error:
        return error


def _part(items):
    def resolve(item, info, **arguments):
        with_closed = arguments.pop("includeClosedPrs", True)
        if _is_broken(item, info.field_name):
            return None
        shown = [x for x in items(item) if with_closed or x.state == "open"]
        return _page(info, list(map(_unless_hidden, shown)), **arguments)

    return resolve


def _listing(*, pulls):
    def resolve(repo, info, **arguments):
        since, order = arguments.pop("filterBy", {}).get("since", ""), arguments.pop("orderBy")
        items = [x for x in repo.items.values() if x.is_pull == pulls and x.updated_at >= since]
        items.sort(key=attrgetter(order["field"].lower()), reverse=order["direction"] == "DESC")
        return _page(info, items, **arguments)

    return resolve


def _collaborators(repo, info, first):
    if not repo.lists_collaborators:
        raise ApiError("FORBIDDEN", "You do not have permission to view repository collaborators.")
    roles = {who: role for who, role in repo.roles.items() if who not in repo.unlisted}
    edges = [{"permission": role.upper(), "node": who} for who, role in roles.items()]
    return _page(info, edges, first)


def _viewer_permission(repo, info):
    account = info.context.account
    return None if account.is_app else repo.roles.get(account.login, "read").upper()


def _add_comment(_, info, input):
    state, account = info.context.state, info.context.account
    item = state.node(input["subjectId"], st.Item)
    st.check_comment(account, item, input["body"])
    return {"commentEdge": {"node": state.add_comment(item, input["body"], account.login)}}


def _comment_to_change(call, comment_id):
    comment = call.state.node(comment_id, st.Comment)
    st.check_write(call.account, comment.item)
    if comment.author != call.account.login and not call.account.edits_others:
        raise ApiError("FORBIDDEN", f"{call.account.login} does not have the correct permissions")
    return comment


def _edit_comment(_, info, input):
    comment = _comment_to_change(info.context, input["id"])
    st.check_comment(info.context.account, comment.item, input["body"])
    comment.body = input["body"]
    return {}


def _delete_comment(_, info, input):
    info.context.state.delete_comment(_comment_to_change(info.context, input["id"]))
    return {}


def _relabel(change):
    def resolve(_, info, input):
        state = info.context.state
        item = state.node(input["labelableId"], st.Item)
        st.check_write(info.context.account, item)
        labels = [state.node(label_id, st.Label) for label_id in input["labelIds"]]
        if not labels or any(item.repo.labels.get(x.name.lower()) is not x for x in labels):
            raise ApiError("UNPROCESSABLE", "The labels must be of the issue's repository")
        change(item, labels)
        return {}

    return resolve


def _type_name(value, *_):
    if isinstance(value, str):
        return "Bot" if value.endswith("[bot]") else "User"
    if isinstance(value, st.Item):
        return "PullRequest" if value.is_pull else "Issue"
    return "IssueComment" if isinstance(value, st.Comment) else "Label"


_ITEM = {
    "state": lambda item, _: item.state.upper(),
    "createdAt": lambda item, _: item.created_at,
    "authorAssociation": lambda item, _: item.repo.association(item.author),
    "repository": lambda item, _: item.repo,
    "labels": _part(lambda item: item.labels),
    "comments": _part(lambda item: item.comments),
}

_RESOLVERS = {
    "Query": {
        "repository": _repository,
        "node": lambda _, info, id: info.context.state.node(id),
        "rateLimit": lambda _, info: info.context,
    },
    "Mutation": {
        "addComment": _add_comment,
        "updateIssueComment": _edit_comment,
        "deleteIssueComment": _delete_comment,
        "addLabelsToLabelable": _relabel(st.add_labels),
        "removeLabelsFromLabelable": _relabel(st.remove_labels),
    },
    "Repository": {
        "nameWithOwner": lambda repo, _: repo.name,
        "isArchived": lambda repo, _: repo.archived,
        "isPrivate": lambda repo, _: repo.private,
        "hasIssuesEnabled": lambda repo, _: repo.has_issues,
        "viewerPermission": _viewer_permission,
        "issueOrPullRequest": _item,
        "label": lambda repo, _, name: repo.labels.get(name.lower()),
        "labels": lambda repo, info, **page: _page(info, list(repo.labels.values()), **page),
        "collaborators": _collaborators,
        "issues": _listing(pulls=False),
        "pullRequests": _listing(pulls=True),
    },
    "Issue": _ITEM
    | {
        "closedByPullRequestsReferences": _part(lambda item: item.closed_by),
        "stateReason": lambda item, *_: "REOPENED" if item.reopened else None,
    },
    "PullRequest": _ITEM
    | {
        "mergedAt": lambda pull, _: (
            (pull.merged_at or pull.updated_at) if pull.state == "merged" else None
        ),
        "updatedAt": lambda pull, _: pull.updated_at,
        "closingIssuesReferences": _part(
            lambda pull: [item for item in pull.repo.items.values() if pull in item.closed_by]
        ),
    },
    "IssueComment": {
        "createdAt": lambda comment, _: comment.created_at,
        "authorAssociation": lambda comment, _: comment.item.repo.association(comment.author),
        "viewerDidAuthor": lambda comment, info: comment.author == info.context.account.login,
    },
    "User": {"login": lambda login, _: login},
    "Bot": {"login": lambda login, _: login.removesuffix("[bot]")},
}


@cache
def schema():
    built = build_schema(Path(__file__).with_name("schema.graphql").read_text("utf-8"))
    for type_name, resolvers in _RESOLVERS.items():
        for field, resolve in resolvers.items():
            built.type_map[type_name].fields[field].resolve = resolve
    for abstract in ("Node", "Actor", "IssueOrPullRequest"):
        built.type_map[abstract].resolve_type = _type_name
    return built
