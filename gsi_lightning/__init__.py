"""Gait recognition with Gait Skeleton Images."""
