"""The same as `gsi evaluate`."""

import sys

from gsi_lightning.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
