"""Users' own recordings: `<subject>/<walk>.<ext>`, or the files that a `manifest.csv` lists."""

import os
from collections import Counter
from pathlib import Path

from gsi_lightning.sources.datasets.layout import labelled_walks
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.source import Clip, Request, Source


class Folder(Source, Conventions):
    """Your own recordings, in a folder for each person or listed in a `manifest.csv`."""

    def conventions(self) -> Conventions:
        return Conventions(**self.model_dump(exclude={"root"}))

    def clips(self, request: Request) -> list[Clip]:
        root, conventions = self.folder(), self.conventions()
        walks = labelled_walks(root)
        # `walk.mp4` and `walk.csv` are told apart by their endings.
        repeated = Counter(label[:3] for _, label, _ in walks)
        clips = []
        for path, label, track in walks:
            if repeated[label[:3]] > 1:
                label = label._replace(walk=Path(os.path.relpath(path, root)).as_posix())
            reader = self.reader_for(path, conventions, request)
            clips.append(Clip(path, reader, label, track=track))
        return clips
