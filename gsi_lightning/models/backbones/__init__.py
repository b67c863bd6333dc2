"""The backbones that come with the package, one in each module."""
