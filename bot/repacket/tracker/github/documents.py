"""Our GraphQL. Every name, number and text is sent as a variable."""

from collections.abc import Mapping, Sequence
from typing import Any

RECENT_COMMENTS = 30

_COMMENTS = """
fragment Comments on IssueCommentConnection {
  pageInfo { hasPreviousPage startCursor }
  nodes {
    id body createdAt authorAssociation viewerDidAuthor
    author { __typename login } editor { __typename login }
  }
}"""

# An issue and a pull request share these fields, but no interface that has them all.
_SHARED = f"""
    id title body locked createdAt authorAssociation author {{ __typename login }}
    labels(first: 100) {{ pageInfo {{ hasNextPage }} nodes {{ id name }} }}
    comments(last: {RECENT_COMMENTS}) {{ ...Comments }}"""

_ITEM = f"""
fragment Item on IssueOrPullRequest {{
  ... on Issue {{ {_SHARED}
    state stateReason
    closedByPullRequestsReferences(first: 100, includeClosedPrs: true) {{
      pageInfo {{ hasNextPage }}
      nodes {{ number state mergedAt repository {{ nameWithOwner }} }}
    }}
  }}
  ... on PullRequest {{ {_SHARED}
    pullState: state
  }}
}}{_COMMENTS}"""

THREAD = (
    """query Thread($id: ID!, $before: String) {
  node(id: $id) {
    ... on Issue { comments(last: 100, before: $before) { ...Comments } }
    ... on PullRequest { comments(last: 100, before: $before) { ...Comments } }
  }
}"""
    + _COMMENTS
)

INSPECT = """query Inspect($owner: String!, $name: String!, $after: String) {
  rateLimit { remaining }
  repository(owner: $owner, name: $name) {
    nameWithOwner isArchived isPrivate hasIssuesEnabled viewerPermission
    labels(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { name } }
  }
}"""

ADD_COMMENT = """mutation AddComment($id: ID!, $body: String!) {
  addComment(input: {subjectId: $id, body: $body}) { commentEdge { node { id } } }
}"""

EDIT_COMMENT = """mutation EditComment($id: ID!, $body: String!) {
  updateIssueComment(input: {id: $id, body: $body}) { clientMutationId }
}"""

DELETE_COMMENT = """mutation DeleteComment($id: ID!) {
  deleteIssueComment(input: {id: $id}) { clientMutationId }
}"""

CHANGE_LABELS = """mutation ChangeLabels(
  $id: ID!, $add: [ID!]!, $remove: [ID!]!, $adding: Boolean!, $removing: Boolean!
) {
  addLabelsToLabelable(input: {labelableId: $id, labelIds: $add})
    @include(if: $adding) { clientMutationId }
  removeLabelsFromLabelable(input: {labelableId: $id, labelIds: $remove})
    @include(if: $removing) { clientMutationId }
}"""


def issues_query(
    numbers: Mapping[str, Sequence[int]], labels: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """Repository R comes back as `repoR`, and in it issue I as `itemI` and label L as `labelL`.

    Label ids and collaborators ride along, so that a repair needs no request for them.
    """
    variables: dict[str, Any] = {}

    def variable(value: str | int) -> str:
        variables[name := f"v{len(variables)}"] = value
        return f"${name}"

    lookups = [f"label{i}: label(name: {variable(n)}) {{ id name }}" for i, n in enumerate(labels)]
    lines = []
    for r, (repo, wanted) in enumerate(numbers.items()):
        owner, name = map(variable, repo.split("/"))
        lines += [
            f"repo{r}: repository(owner: {owner}, name: {name}) {{ nameWithOwner",
            "collaborators(first: 100) {",
            "edges { permission node { login } } }",
            *lookups,
            *(
                f"item{i}: issueOrPullRequest(number: {variable(number)}) {{ ...Item }}"
                for i, number in enumerate(wanted)
            ),
            "}",
        ]
    declared = ", ".join(
        f"${name}: {'Int' if isinstance(value, int) else 'String'}!"
        for name, value in variables.items()
    )
    return "\n".join([f"query Issues({declared}) {{", *lines, "}", _ITEM]), variables
