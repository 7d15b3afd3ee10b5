"""`repacket serve`: hints come in by webhook or NOTIFY, and one thread acts on them."""
