"""A run: its settings, folder, hardware, fitting and scoring."""
