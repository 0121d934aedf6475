"""Integration: from a start and inputs to the states at the output times."""
