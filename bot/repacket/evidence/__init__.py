"""Evidence for an issue: what its code and its agents' session stores show."""
