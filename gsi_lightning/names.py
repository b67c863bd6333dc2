"""When two spellings name the same person, view or walk."""

import re
import unicodedata


def tidy_name(name: object) -> str:
    """A name as it is shown: with one encoding of accents, and without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def name_key(name: object) -> str:
    """The same for names that differ only in letter case, spacing or Unicode form."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return tidy_name(folded)


def without_zero_decimals(name: str) -> str:
    """A spreadsheet or a data frame turns `90` into `90.0`."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)


def label_key(name: object) -> str:
    """Like `name_key`, and also the same for `7`, `007` and `7.0`."""
    key = without_zero_decimals(name_key(name))
    return str(int(key)) if key.isdecimal() and len(key) < 100 else key
