"""Questions other than a simulation: prescribed motions, statics, stability, and the equations themselves."""
