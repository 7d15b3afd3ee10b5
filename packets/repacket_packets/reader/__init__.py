"""Meaning: what criteria demand, where a comment stands, and the like."""
