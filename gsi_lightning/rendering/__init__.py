"""Skeletons and silhouettes to templates."""
