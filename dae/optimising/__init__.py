"""The equations for optimisers: their export, boundary conditions, derivatives and transcription."""
