"""The studies behind those figures in the manual that no `gsi` command prints."""
