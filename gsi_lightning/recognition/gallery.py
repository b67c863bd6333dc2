"""Enrolling people, and identifying walks among them."""

import logging
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gsi_lightning.errors import InputError, naming
from gsi_lightning.recognition import builtin, gallery_file
from gsi_lightning.recognition.deciding import Rule
from gsi_lightning.recognition.gallery_file import Enrolled, Entry, checked_name
from gsi_lightning.recognition.model import Model, WalkEmbedding
from gsi_lightning.recognition.searching import Identification, Search
from gsi_lightning.recognition.walk import Walk, longest
from gsi_lightning.recognition.walks import WalkReader, WalkSource
from gsi_lightning.sources.reading import Reading

log = logging.getLogger(__name__)

FALSE_ACCEPT = 0.01
AnyWalk = Walk | WalkSource | WalkEmbedding


class Gallery:
    """Enrolled people, in a file that belongs to one model. The first `enroll` makes the file.

    Several processes may write to it. Walks are given as `Walk` objects, paths or arrays.

    Args:
        path: The gallery's file, such as `people.npz`.
        model: From `gsi.load_model`. By default it is the built-in one, for the kind of walk that
            is enrolled first.
        adapt: Whether walks are centred and whitened on the enrolled ones before they are compared.

    Example:
        >>> gallery = gsi.Gallery("people.npz")
        >>> gallery.enroll("ann", "ann/1.mp4", "ann/2.mp4")
        >>> gallery.identify("visitor.mp4").person
    """

    def __init__(
        self, path: str | os.PathLike, model: Model | None = None, adapt: bool = True
    ) -> None:
        self.path, self.adapt = Path(path).expanduser(), adapt
        self._own_model = model
        self._builtin: tuple[str, Model] | None = None
        self._latest_search: tuple[object, Search] | None = None
        if self.path.exists():
            self._read()

    @property
    def model(self) -> Model:
        """The model that embeds its walks. An empty gallery of the built-in model has none yet."""
        if self._own_model:
            return self._own_model
        if not self._builtin:
            self._read()
        if not self._builtin:
            raise InputError(f"{self.path} is empty; enroll someone first")
        return self._builtin[1]

    def reader(self, **settings: Any) -> WalkReader:
        """An object that reads files as the model needs them, with `gsi.read_walks`' settings."""
        if self._own_model:
            return self._own_model.reader(**settings)
        return WalkReader.of(Reading(), **settings)

    def embed(self, walk: AnyWalk) -> WalkEmbedding:
        """Embed a walk. `enroll` and `identify` take the result in place of the walk."""
        if not isinstance(walk, Walk | WalkEmbedding):
            walk = longest(self.reader().read(walk))
        if self._own_model or self._builtin or isinstance(walk, WalkEmbedding):
            return self.model.embed_walk(walk)
        with naming(walk.name):
            kind = builtin.input_of(walk.recording)
        model = builtin.load(kind)
        embedding = model.embed_walk(walk)
        self._builtin = kind, model  # A walk that cannot be used settles nothing.
        return embedding

    def people(self) -> dict[str, int]:
        """Each enrolled person's number of walks."""
        return self._read().people() if self.path.exists() else {}

    def enroll(self, person: str, *walks: AnyWalk) -> int:
        """Add walks of one person. A walk that is there already is replaced if it now differs.

        Args:
            person: Their name. Letter case and Unicode form do not count.
            *walks: Their walks. Of a file, the longest pass is taken.

        Returns:
            How many of the walks were not yet there in this form.
        """
        return self.enroll_all((person, walk) for walk in walks)

    def enroll_all(self, walks: Iterable[tuple[str, AnyWalk]]) -> int:
        """Like `enroll`, for (person, walk) pairs. It adds all of the walks or none."""
        embedded = [(checked_name(person), self.embed(walk)) for person, walk in walks]
        if not embedded:
            return 0
        with gallery_file.editing(self.path) as enrolled:
            self._check(enrolled)
            if not enrolled.entries:
                enrolled.distance = self.model.metadata.distance
            enrolled.model = self.model.identity
            enrolled.builtin = (builtin.VERSION, self._builtin[0]) if self._builtin else None
            entries = [_entry(person, walk, enrolled.distance) for person, walk in embedded]
            added, replaced = enrolled.add(entries)
        if replaced:
            log.info("Replaced %d walks that were enrolled under other settings.", replaced)
        return added

    def remove(self, person: str) -> int:
        """Remove all that is kept of a person, and return the number of their walks."""
        return sum(gallery_file.remove(self.path, person).values())

    def identify(
        self,
        walk: AnyWalk,
        false_accept: float = FALSE_ACCEPT,
        *,
        threshold: float | None = None,
        closed_set: bool = False,
    ) -> Identification:
        """Rank the enrolled people for a walk, and name the first if they are similar enough.

        Args:
            walk: A walk, a path or an array. Of a file, the longest pass is taken.
            false_accept: The share of strangers' walks that may be given a name.
            threshold: The similarity that earns a name, in place of that rate.
            closed_set: Whether the walker is known to be enrolled. The first is then always named.

        Returns:
            The `verdict`, the `person` if it is a match, the `ranking`, and `advice` if undecided.
        """
        return self.identify_all([walk], false_accept, threshold=threshold, closed_set=closed_set)[
            0
        ]

    def identify_all(
        self,
        walks: Iterable[AnyWalk],
        false_accept: float = FALSE_ACCEPT,
        top: int | None = None,
        *,
        threshold: float | None = None,
        closed_set: bool = False,
    ) -> list[Identification]:
        """Like `identify`, for many walks. Each ranking holds the `top` people, or all."""
        if not 0 < false_accept < 1:
            raise InputError(f"false_accept={false_accept}: give a fraction between 0 and 1")
        if (threshold is not None) + closed_set + (false_accept != FALSE_ACCEPT) > 1:
            raise InputError("give only one of false_accept, threshold and closed_set")
        search = self._search()
        rule = None
        if threshold is not None:
            lowest, highest = (-1, 1) if search.distance == "cosine" else (-math.inf, 0)
            if not lowest <= threshold <= highest:
                raise InputError(f"threshold={threshold}: give one from {lowest} to {highest}")
            rule = Rule(threshold, doubt=threshold)
        elif not closed_set:
            rule = search.rule(false_accept)
        return [search.identify(self.embed(walk), rule, top) for walk in walks]

    def _search(self) -> Search:
        """It is made again only when the file has changed, since calibrating takes a moment."""
        status = self.path.stat() if self.path.exists() else None
        state = status and (status.st_ino, status.st_mtime_ns, status.st_size, self.adapt)
        if not self._latest_search or self._latest_search[0] != state:
            self._latest_search = None  # Nothing stays of whoever was removed.
            enrolled = self._read()
            if not enrolled.entries:
                raise InputError(f"{self.path} is empty; enroll someone first")
            self._latest_search = state, Search(enrolled, self.model, self.adapt)
        return self._latest_search[1]

    def _read(self) -> Enrolled:
        enrolled = gallery_file.read(self.path)
        self._check(enrolled)
        return enrolled

    def _check(self, enrolled: Enrolled) -> None:
        """Refuse another model's gallery. One of the built-in model says which to load."""
        if not enrolled.entries:
            return
        if not self._own_model and not enrolled.builtin:
            raise InputError(
                f"{self.path} was made with a model of your own; give its checkpoint, or enroll "
                "into a new gallery"
            )
        if not self._own_model and not self._builtin and enrolled.builtin:
            version, kind = enrolled.builtin
            if version != builtin.VERSION:
                raise InputError(
                    f"{self.path} needs version {version} of the built-in model, and this is "
                    f"version {builtin.VERSION}; upgrade gsi-lightning"
                )
            self._builtin = kind, builtin.load(kind)
        identities = [self.model.identity]
        if self.model.metadata.first_format == 1:
            identities.append(self.model.weights_digest)
        if enrolled.model not in identities:
            is_builtin = enrolled.builtin and self._own_model
            remedy = "leave out the checkpoint" if is_builtin else "use that checkpoint"
            raise InputError(
                f"{self.path} was made with another model; {remedy}, or enroll into a new gallery"
            )


def _entry(person: str, walk: WalkEmbedding, distance: str) -> Entry:
    vector = walk.compared(distance)
    origin = walk.source, walk.reading, walk.spot
    return Entry(person, walk.name, walk.content, vector, walk.sample[0], *origin)
