"""The files and functions most likely to matter to an issue."""

from repacket.evidence.code.leads.finder import LeadFinder

__all__ = ["LeadFinder"]
