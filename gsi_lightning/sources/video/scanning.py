"""Where and when the pose estimator looks. Many frames hold nobody, and few need a search."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gsi_lightning.sources.video import motion
from gsi_lightning.sources.video.decoding import Frame
from gsi_lightning.sources.video.estimator import Estimate, PoseEstimator
from gsi_lightning.sources.video.sighting import Sighting, sighting_of
from gsi_lightning.sources.video.windows import BODY_HEIGHTS, SIDE, View, Window

SEARCH_INTERVAL = 0.19  # seconds between looks at an empty scene that moves
CENSUS_INTERVAL = 0.39  # seconds between looks for other people, while somebody is followed
RETRY_FOR = 0.3  # seconds after losing someone in which every frame gets a look
RECENT_FRAMES = 10  # are gone over again when somebody has been found
SKIPPED_FRAMES = 4  # the same, for somebody who is found in the whole frame
SMALL_FRAME = 224  # pixels; a detector sees all of them without any window
MOVERS_AT_ONCE = 2
ZOOMS = (1.8, 3.0)  # The second finds someone of whom only a part was seen to move.
MAX_FOLLOWED = 8
SAMPLES = 8
SAME_BODY = 0.12  # body heights


@dataclass(eq=False)
class Follower:
    """Follows one person, in a window or, without one, in the whole frame."""

    estimate: Estimate
    window: Window | None = None
    last: Sighting | None = None
    seen_at: float = -np.inf


class Scanner(ExitStack):
    """Feed it frames in order; it collects `sightings`, and each frame's time and thumbnail."""

    def __init__(self, estimator: PoseEstimator) -> None:
        super().__init__()
        self.estimator, self.layout = estimator, estimator.layout()
        self.sightings: list[Sighting] = []
        self.times: dict[int, float] = {}
        self.thumbnails: dict[int, motion.Thumbnail] = {}
        self.recent: deque[Frame] = deque(maxlen=RECENT_FRAMES)
        self.samples: deque[Frame] = deque(maxlen=SAMPLES)
        """The latest frames in which something moved."""

        self.whole = Follower(self.enter_context(estimator.session(following=True)))
        self.skipped: deque[Frame] = deque(maxlen=SKIPPED_FRAMES)
        self.scene = np.zeros(motion.GRID[::-1], np.uint8)
        self.in_windows: list[Follower] = []
        self.idle: list[Estimate] = []
        self.looked_at = self.searched_at = -np.inf
        self.searches = 0

    @cached_property
    def finder(self) -> Estimate:
        return self.enter_context(self.estimator.session(following=False))

    def feed(self, frame: Frame) -> None:
        self.times[frame.number] = frame.time
        self.thumbnails[frame.number] = motion.thumbnail(frame)
        found = self._follow_in_whole_frame(frame)
        found += self._follow_in_windows(frame, found)
        self.sightings += found
        self._search_what_moves(frame)
        self.recent.append(frame)

    def everybody_in(self, frame: Frame) -> list[Sighting]:
        return self._sightings(self.finder, View.of_whole(frame), frame)

    def _follow_in_whole_frame(self, frame: Frame) -> list[Sighting]:
        """This is the cheapest way, so it serves the first person who is large enough."""
        scene = self.thumbnails[frame.number]
        following = frame.time - self.whole.seen_at < RETRY_FOR
        is_due = frame.time - self.looked_at > SEARCH_INTERVAL and not self.in_windows
        if not following and not (is_due and motion.differ(scene, self.scene)):
            self.skipped.append(frame)
            return []
        seen = self._look(self.whole, frame)
        self.scene, self.looked_at = scene, frame.time
        skipped = [] if self.in_windows else list(self.skipped)
        self.skipped.clear()
        if seen is None:
            return []
        if not seen.in_frame:  # Someone at the edge, who enters or leaves, needs only the odd look.
            self.whole.seen_at = -np.inf
            return [seen]
        if frame.is_shrunk and BODY_HEIGHTS * seen.height * len(frame.image) < SIDE:
            self.whole.seen_at = -np.inf
            self._start_following(seen, skipped)
            return []
        if skipped:
            self.sightings += filter(None, (self._look(self.whole, each) for each in skipped))
            seen = self._look(self.whole, frame) or seen
        self.whole.seen_at = frame.time
        return [seen]

    def _follow_in_windows(self, frame: Frame, others: Sequence[Sighting]) -> list[Sighting]:
        found: list[Sighting] = []
        for follower in list(self.in_windows):
            seen = self._look(follower, frame)
            if seen:
                # Where people cross, two followers may end up on one of them.
                is_taken = any(seen.is_at(other, SAME_BODY) for other in (*others, *found))
                found.append(seen)
                if seen.in_frame and not is_taken:
                    follower.seen_at = frame.time
            if frame.time - follower.seen_at > RETRY_FOR:
                self.in_windows.remove(follower)
                self.idle.append(follower.estimate)
        return found

    def _search_what_moves(self, frame: Frame) -> None:
        """Finds those who are too small for a look at the whole frame, and second people."""
        followers = [self.whole, *self.in_windows]
        known = [each.last for each in followers if each.last and each.last.number == frame.number]
        interval = CENSUS_INTERVAL if known else SEARCH_INTERVAL
        if frame.time - self.searched_at < interval or not self.recent:
            return
        self.searched_at = frame.time
        movers = motion.movers(self.recent[-min(3, len(self.recent))], frame, known)
        if movers or known:
            self.samples.append(frame)
        for view in self._views_of(movers, frame, is_empty=not known):
            for seen in self._sightings(self.finder, view, frame):
                is_new = not any(seen.is_at(other, 2 * SAME_BODY) for other in known)
                has_room = len(self.in_windows) < MAX_FOLLOWED
                if is_new and has_room and seen.in_frame and seen.is_upright:
                    self._start_following(seen, [*self.recent, frame])
                    known.append(seen)

    def _views_of(self, movers: list[Window], frame: Frame, is_empty: bool) -> list[View]:
        """The largest mover, and the others in turn, so that a busy scene has a bounded cost."""
        if not movers or (is_empty and max(frame.image.shape) <= SMALL_FRAME):
            return []
        self.searches += 1
        if len(movers) > MOVERS_AT_ONCE:
            movers = [movers[0], movers[1 + self.searches // len(ZOOMS) % (len(movers) - 1)]]
        zoom = ZOOMS[self.searches % len(ZOOMS)]
        windows = [Window(mover.centre, zoom * mover.side) for mover in movers]
        longer_side = max(frame.image.shape[:2]) / len(frame.image)
        views = [each.view(frame) for each in windows if each.side < 0.7 * longer_side]
        # An empty frame has had its look as a whole.
        return views if is_empty or len(views) == len(windows) else [*views, View.of_whole(frame)]

    def _start_following(self, seen: Sighting, earlier: Sequence[Frame]) -> None:
        """Someone has been found, who was probably there a little `earlier` too."""
        if not self.idle:
            self.idle.append(self.enter_context(self.estimator.session(following=True)))
        window = Window(seen.place, BODY_HEIGHTS * seen.height)
        follower = Follower(self.idle.pop(), window, seen, seen.time)
        # Backwards, because the person is only known to be where they are now.
        self.sightings += filter(None, (self._look(follower, each) for each in earlier[::-1]))
        follower.window, follower.last = window, seen
        self.in_windows.append(follower)

    def _look(self, follower: Follower, frame: Frame) -> Sighting | None:
        view = follower.window.view(frame) if follower.window else View.of_whole(frame)
        found = self._sightings(follower.estimate, view, frame)
        if not found:
            return None
        last = (follower.last or found[0]).place
        follower.last = seen = min(found, key=lambda each: np.linalg.norm(each.place - last))
        if follower.window:
            follower.window = follower.window.towards(seen.place, seen.height)
        return seen

    def _sightings(self, estimate: Estimate, view: View, frame: Frame) -> list[Sighting]:
        poses = estimate(view.image, frame.time)
        return list(filter(None, (sighting_of(pose, view, frame, self.layout) for pose in poses)))
