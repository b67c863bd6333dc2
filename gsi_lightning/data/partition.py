"""The file in which OpenGait and FastPoseGait list a dataset's training and test subjects."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from gsi_lightning.errors import InputError
from gsi_lightning.names import label_key
from gsi_lightning.sources.source import Label


class Partition(BaseModel):
    """Its names are held as keys, so that `7` and `0007` are one subject."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    train_set: set[str]
    test_set: set[str]
    probe_set: set[str] = set()

    @classmethod
    def read(cls, path: Path) -> Partition:
        try:
            lists = json.loads(path.expanduser().read_bytes())
            given = cls(**{key.lower(): names for key, names in lists.items()})
        except OSError as error:
            raise InputError(f"data.partition={path}: {error.strerror}; check the path") from error
        except json.JSONDecodeError as error:
            raise InputError(
                f"data.partition={path} is not JSON at line {error.lineno} ({error.msg}); correct "
                "that line, remembering that JSON has no comments and no comma after a last item"
            ) from error
        except (ValueError, ValidationError, AttributeError) as error:
            raise InputError(
                f"data.partition={path} is not JSON with the lists TRAIN_SET and TEST_SET; give "
                "the file that OpenGait or FastPoseGait has for this dataset"
            ) from error
        trained = {label_key(name) for name in given.train_set}
        both = [name for name in given.test_set if label_key(name) in trained]
        if both:
            raise InputError(
                f"{path} has subject {min(both)} in both TRAIN_SET and TEST_SET; keep each "
                "subject on one side"
            )
        tested = {label_key(name) for name in given.test_set}
        probes = {_sequence_key(name) for name in given.probe_set}
        return cls(train_set=trained, test_set=tested, probe_set=probes)

    def lists_as_probe(self, label: Label) -> bool:
        return _sequence_key("-".join(label[:3])) in self.probe_set


def _sequence_key(name: str) -> str:
    """Of a subject, a walk and a view that hyphens join."""
    subject, _, rest = name.partition("-")
    return f"{label_key(subject)}-{rest.lower()}"
