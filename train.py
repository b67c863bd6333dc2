"""The same as `gsi train`."""

import sys

from gsi_lightning.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
