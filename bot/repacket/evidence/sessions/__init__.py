"""Agents' session stores: formats become events, and patterns are found in their progress."""
