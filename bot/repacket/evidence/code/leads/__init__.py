"""The files and functions most likely to matter to an issue."""

from repacket.evidence.code.leads.finder import Lead, LeadFinder

__all__ = ["Lead", "LeadFinder"]
