"""The bot. Its public surface is the command line; see docs/compatibility.md."""
