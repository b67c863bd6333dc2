"""Files, videos and the simulator to labelled walks."""
