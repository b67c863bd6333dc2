"""Following bodies, and never giving two people one name. None of this needs a pose model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning import InputError, read_walks
from gsi_lightning.sources import tracks
from gsi_lightning.sources.linking import Bodies, link
from gsi_lightning.sources.video import people
from gsi_lightning.sources.video.appearance import ZONES, look_of
from gsi_lightning.sources.video.motion import scene_cuts
from gsi_lightning.sources.video.sighting import Sighting
from tests.helpers import as_table, recording, skeleton

TIME = np.arange(60) / 20
DARK, LIGHT, RED, GREEN = (40, 128, 128), (200, 128, 128), (120, 190, 160), (120, 80, 160)


def linked(*paths):
    """For each track that is found, the given paths that its bodies came from."""
    across = np.concatenate(paths)
    order = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(across)))
    places = np.stack([across, np.zeros_like(across)], axis=1)
    bodies = Bodies(np.tile(TIME, len(paths))[order], places[order], np.ones(len(order)))
    return sorted(sorted(set(order[rows] // len(TIME))) for rows in link(bodies))


def test_people_who_cross_keep_their_tracks():
    assert linked(0.8 * TIME, 2.42 - 0.8 * TIME) == [[0], [1]]


def test_a_jump_or_a_long_absence_ends_a_track_and_a_short_one_does_not():
    assert linked(0.8 * TIME + (TIME > 1)) == [[0], [0]]
    assert linked(np.where(abs(TIME - 1.5) < 0.7, np.nan, 0)) == [[0], [0]]
    assert linked(np.where(abs(TIME - 1.5) < 0.3, np.nan, 0.8 * TIME)) == [[0]]


def test_a_body_that_is_found_twice_is_one_track():
    assert len(linked(0.8 * TIME, 0.8 * TIME + 0.02)) == 1


def test_a_cut_is_found_under_a_still_camera_and_a_moving_one():
    first, second = np.random.default_rng(0).integers(90, 130, (2, 30, 100), np.uint8)
    for speed in (0, 1):
        ramp = (np.arange(100) * speed).astype(np.uint8)
        scenes = [first // 20 + ramp] * 20 + [second + ramp] * 20
        frames = {at + 1: scene[:, at * speed :][:, :40] for at, scene in enumerate(scenes)}
        assert scene_cuts(frames) == [21]


def test_a_look_has_the_colour_under_each_zone():
    joints = (skeleton()[0, :, :2] - skeleton()[0, 4, :2]) * (100, -100) + 150
    image = np.zeros((300, 300, 3), np.uint8)
    image[:150] = 255
    joints[[7, 13]] = np.nan  # the wrists
    lightness = dict(zip(ZONES, look_of(image, joints)[:, 0], strict=True))
    assert (lightness["chest"], lightness["shins"]) == (255, 0)
    assert np.isnan(lightness["forearms"])


def track(start, *shirts, way=1):
    """Thirty frames in each shirt, above dark trousers."""
    sightings = []
    for at in range(30 * len(shirts)):
        look = np.array([shirts[at // 30]] * 7 + [DARK] * 5, float)
        place, number = np.array([way * at / 25, 0.5]), start + at
        facts = {"look": look, "place": place, "trunk": np.array([0, -0.3]), "height": 1}
        sightings.append(Sighting(number, number / 20, *[None] * 4, **facts, in_frame=True))
    return sightings


def test_passes_are_joined_by_their_look_and_never_if_seen_together():
    passes = [track(0, RED), track(50, GREEN), track(100, RED, way=-1), track(150, DARK)]
    assert people.number_people(passes, cuts=[]) == [1, 2, 1, 3]
    assert people.number_people([track(0, RED), track(20, RED)], cuts=[]) == [1, 2]


def test_it_takes_more_evidence_after_a_cut_or_in_the_same_direction():
    shaded = (140, 128, 128)
    back = [track(0, LIGHT), track(50, shaded, way=-1)]
    assert people.number_people(back, cuts=[]) == [1, 1]
    assert people.number_people(back, cuts=[40]) == [1, 2]
    assert people.number_people([track(0, LIGHT), track(50, shaded)], cuts=[]) == [1, 2]


def test_a_track_ends_where_the_body_changes():
    pieces = people.split_where_the_body_changes(track(0, LIGHT, DARK), set())
    assert [len(piece) for piece in pieces] == pytest.approx([30, 30], abs=1)
    subtle = track(0, LIGHT, (110, 128, 128))
    assert len(people.split_where_the_body_changes(subtle, set())) == 1
    assert len(people.split_where_the_body_changes(subtle, {29, 30, 31})) == 2


def walk(person, strides=3.0):
    return replace(recording(skeleton(strides=strides)), person=person)


def test_a_clear_main_walker_is_taken_and_the_rest_is_named():
    walks = [walk("1"), walk("2"), walk("2"), walk("2"), walk("2")]
    kept, note = tracks.main_walker(walks, "choose")
    assert [each.person for each in kept] == ["2"] * 4
    assert "left out track 1 (0.0 to 3." in note


def test_someone_who_stands_for_longer_is_not_the_main_walker():
    standing = replace(recording(skeleton()[:1].repeat(900, axis=0)), person="1")
    (kept,), _ = tracks.main_walker([standing, walk("2")], "choose")
    assert kept.person == "2"


@pytest.mark.parametrize("names", ["12", "112", "1112345"])
def test_without_a_clear_main_walker_the_tracks_are_listed(names):
    with pytest.raises(InputError, match=r"track 1 \(0\.0 to .*track 2 .*choose"):
        tracks.main_walker([walk(name) for name in names], "choose")


def test_a_track_is_chosen_by_any_spelling_of_its_number():
    assert len(tracks.with_track([walk("1"), walk("2")], "02")) == 1
    assert len(tracks.with_track([walk("")], "1")) == 1
    with pytest.raises(InputError, match="no track 3; choose among track 1"):
        tracks.with_track([walk("1"), walk("2")], "3")


@pytest.mark.parametrize(("column", "step"), [("frame", 1), ("time", 1 / 30)])
def test_the_tracks_of_a_table_keep_their_times(column, step):
    header, *rows = as_table(skeleton()).splitlines()
    lines = [f"body_id,{column},{header}"]
    for person, first in ((7, 500), (9, 650)):
        lines += [f"{person},{(first + at) * step},{row}" for at, row in enumerate(rows)]
    Path("two.csv").write_text("\n".join(lines))
    assert [walk.span[0] for walk in read_walks("two.csv")] == pytest.approx([0, 5])
