"""Skeleton geometry: topologies, cleaning, cycles, alignment and projection."""
