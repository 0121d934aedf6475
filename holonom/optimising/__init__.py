"""The equations for optimisers: their export, derivatives of a run, and optimal control."""
