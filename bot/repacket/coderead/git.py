"""Re-exports `Repository` under its earlier path."""

from repacket.evidence.code.git import Repository

__all__ = ["Repository"]
