"""The queue: our SQL, and the transports that reach it."""
