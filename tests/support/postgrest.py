"""A stand-in for Supabase's gateway and PostgREST, in front of a real Postgres.

It serves RPC and filtered reads of a table, in PostgREST's documented formats: each call is one
transaction under the role that its key stands for.
"""

import json
import re
from urllib.parse import parse_qsl, unquote, urlsplit

import psycopg
from psycopg import sql

from tests.support.loopback import Handler, Server

_ROLES = {"service-role-key": "service_role", "anon-key": "anon"}
_STATUS_BY_CLASS = {"08": 503, "23": 409, "28": 403, "40": 500, "53": 503, "55": 500, "57": 500}


class Postgrest:
    """`faults` holds what happens to the next calls: a (status, body) reply in place of the call,
    "lose_reply" to drop the connection after it, or None. With `only`, to that function's calls.

    `before` and `after` are called round each call with its name. If `before` returns something,
    the call is dropped.
    """

    key = "service-role-key"
    anon_key = "anon-key"

    def __init__(self, database_url, exposed=("public", "agent", "repacket")):
        self.database_url = database_url
        self.exposed = exposed
        self.calls = []
        self.faults = []
        self.only = None
        self.before = self.after = lambda function: None

    def __enter__(self):
        self._server = Server(self, _Handler)
        self.url = self._server.url
        return self

    def __exit__(self, *_):
        self._server.stop()


class _Handler(Handler):
    database = None

    def handle(self):
        super().handle()
        if self.database:
            self.database.close()

    def do_GET(self):
        api, url = self.server.double, urlsplit(self.path)
        assert self.headers["apikey"] == api.key
        table = unquote(url.path.removeprefix("/rest/v1/"))
        if (schema := self.headers["Accept-Profile"]) not in api.exposed:
            status, reply = 406, _error("PGRST106", f"Invalid schema: {schema}")
        else:
            with psycopg.connect(api.database_url) as database:
                database.execute("set local role service_role")
                try:
                    rows = database.execute(_select(schema, table, dict(parse_qsl(url.query))))
                    status, reply = 200, [row for (row,) in rows]
                except psycopg.Error as error:
                    status, reply = 400, _error(error.sqlstate, error.diag.message_primary)
        self.reply(status, json.dumps(reply).encode(), {"Content-Type": "application/json"})

    def do_POST(self):
        api = self.server.double
        body = self.rfile.read(int(self.headers["Content-Length"]))
        function = self.path.removeprefix("/rest/v1/rpc/")
        api.calls.append(function)
        if len(body) < int(self.headers["Content-Length"]) or api.before(function):
            self.close_connection = True
            return
        fault = api.faults.pop(0) if api.faults and api.only in (None, function) else None
        status, reply = fault if isinstance(fault, tuple) else self._answer(api, function, body)
        api.after(function)
        if fault == "lose_reply":
            self.close_connection = True
            return
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.reply(status, content, {"Content-Type": "application/json"})

    def _answer(self, api, function, body):
        role = _ROLES.get(self.headers["apikey"])
        schema = self.headers.get("Content-Profile", "public")
        if function == self.path:
            return 404, {"error": "requested path is invalid"}
        if not role or self.headers["Authorization"] != f"Bearer {self.headers['apikey']}":
            return 401, {"message": "Invalid API key", "hint": "Double check your API key."}
        if schema not in api.exposed:
            return 406, _error("PGRST106", f"Invalid schema: {schema}")
        try:
            return self._call(api, role, schema, function, body)
        except psycopg.Error as error:
            if not (code := error.sqlstate):
                return 503, _error("PGRST001", "Database client error. Retrying the connection.")
            denied = 401 if role == "anon" else 403
            status = denied if code == "42501" else _STATUS_BY_CLASS.get(code[:2], 400)
            return status, _error(code, error.diag.message_primary)

    def _call(self, api, role, schema, function, body):
        if self.database is None or self.database.closed:
            self.database = psycopg.connect(api.database_url, autocommit=True)
        with self.database.transaction():
            names = list(json.loads(body))
            known = self.database.execute(
                "select proargnames, proargtypes::regtype[]::text[] from pg_proc f"
                " join pg_namespace n on n.oid = pronamespace"
                " where nspname = %s and proname = %s and proargnames @> %s"
                " and proargnames[:pronargs - pronargdefaults] <@ %s",
                [schema, function, names, names],
            ).fetchone()
            if not known:
                return 404, _error("PGRST202", f"Could not find the function {schema}.{function}")
            self.database.execute(sql.SQL("set local role {}").format(sql.Identifier(role)))
            types = dict(zip(*known, strict=False))
            call = sql.SQL("select to_json({}({}))::text from jsonb_to_record(%s) as given ({})")
            call = call.format(
                sql.Identifier(schema, function),
                sql.SQL(", ".join(f"{name} => {name}" for name in names)),
                sql.SQL(", ".join(f"{name} {types[name]}" for name in names)),
            )
            return 200, self.database.execute(call, [body.decode()]).fetchone()[0] or "null"


def _words(text):
    """The names or values in a part of a filter, each bare or in double quotes."""
    found = re.findall(r'"((?:[^"\\]|\\.)*)"|(\w+)', text)
    return [bare or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in found]


def _select(schema, table, query):
    order, direction = _words(query.pop("order"))
    assert (query.pop("select"), direction) == ("*", "asc")
    limit, conditions = int(query.pop("limit")), []
    for field, test in query.items():
        column, *keys = _words(field)
        left = sql.SQL("t.{} #>> {}" if keys else "t.{}").format(sql.Identifier(column), keys)
        operator, _, value = test.replace("not.in.", "not_in.", 1).partition(".")
        form = {"gt": "{} > {}", "in": "{} = any({})", "not_in": "{} <> all({})"}[operator]
        conditions.append(sql.SQL(form).format(left, value if operator == "gt" else _words(value)))
    return sql.SQL("select to_json(t.*) from {} t where {} order by {} limit {}").format(
        sql.Identifier(schema, table),
        sql.SQL(" and ").join(conditions),
        sql.Identifier(order),
        limit,
    )


def _error(code, message):
    return {"code": code, "message": message, "details": None, "hint": None}
