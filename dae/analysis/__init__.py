"""Prescribed motions, inverse dynamics, statics and linearisation."""
