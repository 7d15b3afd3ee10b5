"""The files and functions most likely to matter to an issue."""

from repacket.coderead.leads.finder import Lead, LeadFinder

__all__ = ["Lead", "LeadFinder"]
