"""The studies behind the manual's figures, on simulated people."""

from collections import Counter

import gsi_lightning as gsi
from benchmarks.studies import open_set
from benchmarks.studies.walks import read_subjects
from gsi_lightning.recognition import builtin


def test_the_open_set_rates_are_what_a_gallery_answers_walk_by_walk():
    dataset = gsi.dataset("varied", subjects=10, seed=1, protocol={"train_share": 0.2})
    subjects = read_subjects(dataset)
    # Someone who walks just like an enrolled person makes sure that a stranger is named.
    for label, walk in subjects.gallery.items():
        if label.subject == "003":
            subjects.probes[label._replace(subject="twin")] = walk

    everybody = [f"{number:03}" for number in range(3, 11)]  # The first two are never tested.
    counts = Counter()
    for number, people in enumerate(open_set.draw_people(everybody, 6, galleries=2, seed=0)):
        gallery = gsi.Gallery(f"{number}.npz")
        for label, walk in subjects.gallery.items():
            if label.subject in people:
                gallery.enroll(label.subject, walk)
        for label, walk in subjects.probes.items():
            if label.condition == "nm":
                person = gallery.identify(walk).person
                counts["strangers"] += label.subject not in people
                counts["named"] += label.subject not in people and person is not None
                counts["enrolled"] += label.subject in people
                counts["right"] += person == label.subject
    assert 0 < counts["named"] < counts["strangers"]
    assert 0 < counts["right"] < counts["enrolled"]

    model = builtin.load("3D skeletons")
    rows = open_set.measure(model, subjects, sizes=[6], galleries=2, seed=0)
    printed = dict(zip(open_set.HEADER, rows[0], strict=True))
    named = 100 * counts["named"] / counts["strangers"]
    right = 100 * counts["right"] / counts["enrolled"]
    assert printed["Strangers named"] == f"{named:.1f}"
    assert printed["Enrolled, named rightly"] == f"{right:.1f}"
