"""Re-exports `LeadFinder` under its earlier path."""

from repacket.evidence.code.leads import LeadFinder

__all__ = ["LeadFinder"]
