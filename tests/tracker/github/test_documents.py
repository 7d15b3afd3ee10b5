"""Our GraphQL, and the double's schema, against the schema that GitHub publishes."""

from pathlib import Path

import graphql
import pytest

from repacket.tracker.github import documents
from tests.support.github import graphql_api

PUBLISHED = Path(__file__).parents[3] / ".cache/node_modules/@octokit/graphql-schema/schema.graphql"

pytestmark = pytest.mark.skipif(
    not PUBLISHED.exists(), reason="needs `npm install --prefix .cache @octokit/graphql-schema`"
)


@pytest.fixture(scope="module")
def published():
    return graphql.build_schema(PUBLISHED.read_text("utf-8"), assume_valid=True, no_location=True)


def facts(schema):
    """Everything that a schema lets a client send or a server answer, one fact each."""
    for name, kind in schema.type_map.items():
        yield name, type(kind).__name__
        yield from ((name, "value", value) for value in getattr(kind, "values", ()))
        yield from ((name, "is", face.name) for face in getattr(kind, "interfaces", ()))
        yield from ((name, "may be", member.name) for member in getattr(kind, "types", ()))
        for field_name, field in getattr(kind, "fields", {}).items():
            yield name, field_name, str(field.type), field.deprecation_reason
            for argument_name, argument in getattr(field, "args", {}).items():
                default = getattr(argument.ast_node, "default_value", None)
                default = default and graphql.print_ast(default)
                yield name, field_name, argument_name, str(argument.type), default


def required(schema, subset):
    """What `schema` demands of a client that uses the fields of `subset`."""
    for name, kind in subset.type_map.items():
        fields = getattr(schema.type_map[name], "fields", {})
        if graphql.is_input_object_type(kind):
            yield from ((name, n) for n, f in fields.items() if graphql.is_required_input_field(f))
            continue
        for field in getattr(kind, "fields", ()):
            arguments = fields[field].args.items()
            yield from ((name, field, n) for n, a in arguments if graphql.is_required_argument(a))


def test_the_doubles_schema_is_a_subset_of_githubs(published):
    ours = graphql_api.schema()
    assert set(facts(ours)) - set(facts(published)) == set()
    assert set(required(ours, ours)) == set(required(published, ours))


def test_every_document_is_valid_and_uses_nothing_deprecated(published):
    texts = [text for name, text in vars(documents).items() if name[0] != "_"]
    texts = [text for text in texts if isinstance(text, str)]
    texts.append(documents.issues_query({"a/b": [1, 2], "c/d": [3]}, ["queue/queued"])[0])
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    assert [graphql.validate(published, graphql.parse(text), rules) for text in texts] == [[]] * 7
