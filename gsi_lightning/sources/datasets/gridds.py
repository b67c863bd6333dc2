"""GRIDDS: Kinect v2 skeletons by Nunes et al., github.com/joaofnunes/gridds."""

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.gridds import GRIDDS_NAME, KINECT_V2, GriddsReader
from gsi_lightning.sources.source import Clip, Label, Request, Source, walk_tree


class Gridds(Source):
    """GRIDDS: Kinect v2 skeletons of 35 people, with ten walks each."""

    def clips(self, request: Request) -> list[Clip]:
        root = self.folder()
        if "silhouette" in request.needs:
            raise InputError(
                "data=gridds reads the skeletons only; use representation=gsi_joints or "
                "gsi_lines, or give folders of its silhouettes to data=folder"
            )
        reader = GriddsReader()
        clips = []
        for folder, names in walk_tree(root):
            for name in sorted(names):
                match = GRIDDS_NAME.fullmatch(name)
                if match:
                    clips.append(Clip(folder / name, reader, Label(match[1], match[2].zfill(2))))
        if not clips:
            raise InputError(f"{root} holds no GRIDDS walks, such as 007/007_05_coordinates.csv")
        return clips

    def conventions(self) -> Conventions:
        return KINECT_V2
