"""Packet rules with no I/O: models, scope, defects, repair and the label plan."""
