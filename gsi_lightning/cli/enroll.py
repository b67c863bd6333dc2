"""`gsi enroll`: add to a gallery, list it, or remove a person."""

from pathlib import Path

from gsi_lightning.cli.arguments import ReadingOptions, parse_args, walk_files
from gsi_lightning.errors import InputError
from gsi_lightning.recognition import gallery_file
from gsi_lightning.reporting.table import Table


class EnrollOptions(ReadingOptions):
    gallery: Path
    checkpoint: Path | None = None
    person: str | None = None
    remove: str | None = None


def main(args: list[str]) -> None:
    options = parse_args(EnrollOptions, args)
    if options.remove is not None:
        if options.paths or options.person:
            raise InputError("remove takes no walks; enroll them in a command of their own")
        count = gallery_file.remove(options.gallery, options.remove)
        print(f"Removed {options.remove} and their {count} walks from {options.gallery}")
    elif options.paths or options.person:
        _enroll(options)
    else:
        rows = [[name, str(n)] for name, n in gallery_file.read(options.gallery).people().items()]
        Table("", f"{len(rows)} people in {options.gallery}", ["Person", "Walks"], rows).print()


def _enroll(options: EnrollOptions) -> None:
    from gsi_lightning.cli.embedding import embed_files, fail_for
    from gsi_lightning.recognition.gallery import Gallery
    from gsi_lightning.recognition.model import load_model

    if options.checkpoint is None or not options.paths:
        raise InputError("to enroll, give checkpoint=PATH and some walks")
    people = _people(options)
    gallery = Gallery(options.gallery, load_model(options.checkpoint))
    embedded, errors = embed_files(gallery.model, list(people), options)
    if embedded:
        added = gallery.enroll_all((people[path], embedding) for path, embedding in embedded)
        print(f"New walks: {added}. People in {options.gallery}: {len(gallery.people())}.")
    fail_for(errors)


def _people(options: EnrollOptions) -> dict[Path, str]:
    from gsi_lightning.sources.datasets.folder import labelled_walks

    if options.person is not None:
        return dict.fromkeys(walk_files(options.paths), options.person)
    if not all(path.is_dir() for path in options.paths):
        raise InputError("say whose walks these are with person=NAME")
    return {path: label.subject for root in options.paths for path, label in labelled_walks(root)}
