"""`gsi enroll`: add to a gallery, list it, or remove people."""

from dataclasses import replace
from pathlib import Path

from gsi_lightning.cli.arguments import GalleryOptions, fail_for, parse_args, split_args
from gsi_lightning.errors import InputError
from gsi_lightning.names import name_key
from gsi_lightning.recognition import gallery_file
from gsi_lightning.reporting.table import Table


class EnrollOptions(GalleryOptions):
    person: list[str] = []
    """Whose walks follow. It may be repeated. Without it, folder names or a manifest say so."""
    remove: list[str] = []
    """A person to remove from the gallery. It may be repeated."""


def main(args: list[str]) -> None:
    options = parse_args(EnrollOptions, args)
    if options.remove:
        if options.paths or options.person:
            raise InputError("remove takes no walks; enroll them in a command of their own")
        for name, count in gallery_file.remove(options.gallery, *options.remove).items():
            print(f"Removed {name} and their {count} walks from {options.gallery}")
    elif options.paths or options.person:
        _enroll(options, args)
    else:
        people = gallery_file.read(options.gallery).people()
        rows = [[name, str(count)] for name, count in people.items()]
        Table("", f"{len(rows)} people in {options.gallery}", ["Person", "Walks"], rows).print()


def _enroll(options: EnrollOptions, args: list[str]) -> None:
    # Listing and removing are quick because they never import torch.
    from gsi_lightning.recognition.batch import use_files
    from gsi_lightning.recognition.walk import NO_WHOLE_CYCLE

    if not options.paths:
        raise InputError("to enroll, give some walks after person=NAME")
    people = _person_of_each_file(options, args)
    workers = options.start_computing()
    gallery = options.open_gallery()
    reader = gallery.reader(**options.reader_settings())
    walks = []
    errors: dict[Path, InputError] = {}
    for track, names in people.items():
        own_reader = replace(reader, track=track or reader.track)
        files = use_files(gallery.embed, own_reader, list(names), workers, one_person=True)
        walks += [(names[path], walk) for path, walk in files.walks]
        errors |= files.errors
    if walks:
        added = gallery.enroll_all(walks)
        for _, walk in walks:
            if not walk.cycles:
                print(f"{walk.name}: {NO_WHOLE_CYCLE}; it is enrolled, but a longer one is better")
        print(f"New walks: {added}. People in {options.gallery}: {len(gallery.people())}.")
    fail_for(errors)


def _person_of_each_file(options: EnrollOptions, args: list[str]) -> dict[str, dict[Path, str]]:
    """By the track that a manifest names for them. For most files that is empty."""
    from gsi_lightning.recognition.batch import walk_files, walks_by_person

    if not options.person:
        walks = walks_by_person(options.paths)
    else:
        groups = _paths_after_each_person(options, args)
        walks = [(file, "", person) for person, paths in groups for file in walk_files(paths)]
    by_track: dict[str, dict[Path, str]] = {}
    for path, track, person in walks:
        people = by_track.setdefault(track, {})
        if name_key(people.setdefault(path, person)) != name_key(person):
            raise InputError(f"{path} is given for both {people[path]} and {person}; choose one")
    return by_track


def _paths_after_each_person(
    options: EnrollOptions, args: list[str]
) -> list[tuple[str, list[Path]]]:
    """With a single name, all of the walks are theirs, wherever the name stands."""
    if len(options.person) == 1:
        return [(options.person[0], options.paths)]
    misplaced = InputError("with several people, write each person=NAME before that person's walks")
    groups: list[tuple[str, list[Path]]] = []
    for key, value in split_args(EnrollOptions, args):
        if key == "person":
            groups.append((value, []))
        elif key == "paths" and not groups:
            raise misplaced
        elif key == "paths":
            groups[-1][1].append(Path(value).expanduser())
    if not all(paths for _, paths in groups):
        raise misplaced
    return groups
