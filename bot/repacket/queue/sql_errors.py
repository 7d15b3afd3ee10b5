"""What an error code of Postgres or PostgREST means for the user."""

from repacket.errors import BadInput, Refused, RepacketError, Unavailable

# Lost connections, deadlocks, exhausted resources, time-outs, restarts, a read-only server,
# and PostgREST's own.
_PASSING = (
    "08",
    "25006",
    "40",
    "53",
    "55P03",
    "57",
    "PGRST000",
    "PGRST001",
    "PGRST002",
    "PGRST003",
)
_NO_SCHEMA = ("3F000", "PGRST202")
_NO_ACCESS = ("28", "42501", "PGRST30")
_GONE = ("42703", "42P01")  # a column, a table
_ONE_REQUEST = ("P0001", "22", "23", "54")


class NoSchema(BadInput):
    """repacket's schema is not installed, or cannot be reached."""


def explain(code: str, message: str) -> RepacketError:
    if code.startswith(_PASSING):
        return Unavailable(f"The queue is not answering: {message}")
    if code.startswith(_ONE_REQUEST):
        return Refused(message)
    if code.startswith(_NO_SCHEMA):
        return NoSchema(
            "The queue's database does not have repacket's schema. Run `repacket init "
            "--database-url URL`, or apply the output of `repacket init --print`."
        )
    if code == "PGRST106":
        return NoSchema(
            "Supabase does not expose the schema `repacket`. Install it with `repacket init`, "
            "then add it to the exposed schemas in the project's Data API settings."
        )
    if code.startswith(_NO_ACCESS):
        return BadInput(
            f"The queue refused our credentials ({message}). repacket needs the service role: "
            "check SUPABASE_KEY (a secret key, sb_secret_…), or the user in the database URL."
        )
    if code in _GONE:
        return BadInput(
            f"The queue's table has changed ({message}). Run `repacket doctor`, mend what it "
            "names, and then run `repacket init`."
        )
    return BadInput(f"The queue answered with error {code}: {message}. Run `repacket doctor`.")
