"""The earlier home of two names that programs import; see `repacket.evidence.code`."""
