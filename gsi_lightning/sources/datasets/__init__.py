"""The datasets that come with the package, one in each module."""
