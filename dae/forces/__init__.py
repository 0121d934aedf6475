"""The kinds of force, and what each puts on the mechanism."""
