"""Simulated datasets: a plain one in CASIA-B's shape, and a varied one for the built-in model."""
