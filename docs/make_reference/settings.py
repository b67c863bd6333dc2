"""The page on the keys of the commands, and on the config groups."""

import importlib
import inspect
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import yaml
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python

import gsi_lightning as gsi
from docs.make_reference.docstrings import UndocumentedError, description, meaning
from docs.make_reference.markdown import NOTICE, link, table
from gsi_lightning.cli.usage import COMMANDS
from gsi_lightning.data.dataset import PROTOCOL_SHORTCUTS
from gsi_lightning.data.protocol import Protocol
from gsi_lightning.models.config import Branch
from gsi_lightning.models.objective import LossTerm
from gsi_lightning.registry import BUILT_IN, Registered, find_class, reference
from gsi_lightning.training.composing import OPEN_KEYS, SCHEMAS

CHECKOUT = Path(__file__).parents[2]
CONF = CHECKOUT / "conf"
# A command's table leaves out the keys that the table of this other command already has.
SIMILAR_COMMAND = {
    "prepare": "train",
    "evaluate": "train",
    "export": "evaluate",
    "enroll": "adapt",
    "identify": "enroll",
}
# The members of these groups are classes, and each gets a section on its settings.
CLASS_GROUPS = ("data", "representation", "backbone")
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
REQUIRED = inspect.Parameter.empty

SETTINGS_OPENING = f"""\
# Settings reference

This page lists every key that the `gsi` commands take as `key=value`, with its type, default and
meaning. The defaults are those that hold before any preset is chosen, and `null` means that a key
is not set. `gsi train --cfg job` prints the values for any other arguments that you add to it.
The [glossary](../glossary.md) explains the terms.

{NOTICE}"""


class Setting(NamedTuple):
    """One row of a table of settings, as Markdown."""

    key: str
    type: str
    default: str
    meaning: str


def typed(value: Any) -> str:
    """A value as it is typed on the command line."""
    value = to_jsonable_python(value)
    if isinstance(value, list):
        return f"[{','.join(map(typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        is_word = re.fullmatch(r"[A-Za-z][\w./:,-]*", value)
        return value if is_word else f"'{value}'"
    return json.dumps(value)


def type_in_words(schema: Mapping[str, Any]) -> str:
    """A JSON schema's type and range, such as `integer ≥ 1`."""
    if "anyOf" in schema:
        choices = [type_in_words(each) for each in schema["anyOf"] if each.get("type") != "null"]
        return ", or ".join(dict.fromkeys(choices))
    if "enum" in schema:
        return ", ".join(f"`{each}`" for each in schema["enum"])
    if "prefixItems" in schema:
        items = schema["prefixItems"]
        return f"list of {len(items)} ({type_in_words(items[0])})"
    if "items" in schema:
        return f"list ({type_in_words(schema['items'])})"
    name = schema.get("format") or schema.get("type", "object")
    name = {"string": "text", "object": "mapping", "regex": "regular expression"}.get(name, name)
    limits = [f"{sign} {schema[key]:.10g}" for key, sign in BOUNDS.items() if key in schema]
    if "multipleOf" in schema:
        limits.append(f"divisible by {schema['multipleOf']}")
    return f"{name} {', '.join(limits)}".strip()


def setting(key: str, annotation: Any, default: Any, text: str) -> Setting:
    kind = type_in_words(TypeAdapter(annotation).json_schema())
    shown = "required" if default is REQUIRED else f"`{typed(default)}`"
    return Setting(f"`{key}`", kind, shown, text)


def section_class(annotation: Any) -> type[BaseModel] | None:
    """The class of a field that holds further keys, as `trainer` does."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    choices = get_args(annotation)
    return section_class(choices[0]) if type(None) in choices else None


def model_settings(kind: type[BaseModel], prefix: str = "", context: str = "") -> list[Setting]:
    """A pydantic class's keys. `context` is the meaning of the field that holds the class."""
    rows = []
    for name, field in kind.model_fields.items():
        key = prefix + name
        try:
            text = meaning(kind, name)
        except UndocumentedError:
            if f"`{name}`" not in context:
                raise
            text = f"See `{prefix.removesuffix('.')}`."
        section = section_class(field.annotation)
        if section:
            rows.append(Setting(f"`{key}`", "section", "", text))
            rows += model_settings(section, f"{key}.", text)
        else:
            default = REQUIRED if field.is_required() else field.default
            rows.append(setting(key, field.rebuild_annotation(), default, text))
    return rows


def class_settings(kind: type[Registered], prefix: str, values: Mapping[str, Any]) -> list[Setting]:
    """The keys of a dataset, representation, backbone or loss, with its config file's `values`."""
    rows = []
    parameters = list(inspect.signature(kind).parameters.values())
    for parameter in parameters[kind.leading_arguments :]:
        name, annotation = parameter.name, parameter.annotation
        if issubclass(kind, BaseModel):
            annotation = Annotated[annotation, kind.model_fields[name]]
        value = values.get(name, parameter.default)
        row = setting(prefix + name, annotation, value, meaning(kind, name))
        if str(value).startswith("${gsi.default:"):
            row = row._replace(default=f"`{typed(parameter.default)}`")
        elif str(value).startswith("${"):
            row = row._replace(default=f"that of `{value[2:-1]}`")
        if name not in values and not OPEN_KEYS.match(prefix):
            row = row._replace(key=f"`+{prefix}{name}`")
        rows.append(row)
    return rows


def settings_table(rows: Sequence[Setting]) -> str:
    return table(["Key", "Type", "Default", "Meaning"], rows) if rows else ""


def config_files(folder: Path) -> dict[str, Path]:
    """The members of a config group, by name."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.yaml")}
    return {name.removesuffix(".yaml"): paths[name] for name in sorted(paths)}


def load(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def opening_comment(path: Path) -> str:
    lines = path.read_text(encoding="utf-8").splitlines()
    comments = takewhile(lambda line: line.startswith("#"), lines)
    return " ".join(line.removeprefix("# ") for line in comments if "@package" not in line)


def class_named(target: str) -> Any:
    """The class that a config file's `_target_` names."""
    config = reference(target) if "." in target else {"_target_": target}
    return find_class(Registered, "_target_", config)


def overrides(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """A config file's values as `key=value`, without those that only repeat a class's default."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from overrides(value, f"{prefix}{name}.")
        elif name == "_target_":
            if prefix == "backbone.":  # Other classes are named by the keys that hold them.
                yield f"`backbone={reference(value)['_target_']}`"
        elif not str(value).startswith("${gsi.default:"):
            yield f"`{prefix}{name}={typed(value)}`"


def preset_contents(group: str, path: Path) -> str:
    """All that choosing one member of a group sets."""
    values = load(path)
    parts = []
    for entry in values.pop("defaults", []):
        if isinstance(entry, dict):
            chosen = {key.removeprefix("override /"): value for key, value in entry.items()}
            parts += overrides(chosen)
        elif entry != "_self_":
            parent = entry.removeprefix(f"/{group}/").removesuffix("@_here_")
            parts.append(f"all of `{parent}`")

    # Hydra puts a file's keys under its group's name, unless the file names another place.
    package = re.search(r"@package (\S+)", path.read_text(encoding="utf-8"))
    place = package[1] if package else group
    swept = values.pop("hydra", {}).get("sweeper", {}).get("params", {})
    parts += overrides(values, "" if place == "_global_" else f"{place}.")
    parts += [f"`{key}={choices}`" for key, choices in swept.items()]
    return ", ".join(parts)


def groups() -> dict[str, dict[str, Path]]:
    """The members of each config group."""
    found = {path.name: config_files(path) for path in sorted(CONF.iterdir()) if path.is_dir()}
    sweeps = config_files(CHECKOUT / "sweep")
    # The files in sweep/wandb/ are for W&B, and not for Hydra.
    found["+sweep"] = {name: path for name, path in sweeps.items() if "/" not in name}
    return found


def default_members(command: str) -> dict[str, Any]:
    """The member of each group that a command's config file chooses."""
    chosen = {}
    for entry in load(CONF / f"{command}.yaml")["defaults"]:
        if isinstance(entry, dict):
            chosen |= entry
        elif entry in SCHEMAS:
            chosen |= default_members(entry)
    return chosen


def command_class(command: str) -> type[BaseModel]:
    """The class that checks a command's keys."""
    if command in SCHEMAS:
        return SCHEMAS[command]
    module = importlib.import_module(f"gsi_lightning.cli.{command}")
    return getattr(module, f"{command.title()}Options")


def command_settings(command: str) -> list[Setting]:
    """A command's keys, in alphabetical order."""
    chosen = default_members(command) if command in SCHEMAS else {}
    rows = []
    for row in sorted(model_settings(command_class(command)), key=lambda row: row.key.strip("`")):
        key = row.key.strip("`")
        if key in chosen:
            row = row._replace(type="[group](#config-groups)", default=f"`{typed(chosen[key])}`")
        rows.append(row)
    return rows


def command_paragraphs() -> Iterator[str]:
    yield "## Commands"
    yield (
        "`train`, `evaluate` and `prepare` also take Hydra's own arguments. `hydra.run.dir` names\n"
        "the run's folder, `-m` runs [a sweep](../sweeps.md), and `--config-dir` adds\n"
        "[your own config files](../extending.md#running-them). Presets, such as `experiment=`,\n"
        "are listed under [config groups](#config-groups)."
    )
    for command, usage in COMMANDS.items():
        yield f"### `gsi {command}`"
        yield usage.splitlines()[0]
        yield command_class(command).__doc__ or ""
        rows = command_settings(command)
        if command in SIMILAR_COMMAND:
            other = SIMILAR_COMMAND[command]
            theirs = command_settings(other)
            same = [row.key.strip("`") for row in rows if row in theirs]
            # A section stands for the keys in it.
            shared = [f"`{key}`" for key in same if key.rpartition(".")[0] not in same]
            yield f"It takes these keys as {link(f'gsi {other}')} does: {', '.join(shared)}."
            rows = [row for row in rows if row not in theirs]
        yield settings_table(rows)


def group_paragraphs() -> Iterator[str]:
    yield "## Config groups"
    yield (
        "`group=member` chooses a file of settings from `conf/`, or for `+sweep` from `sweep/`.\n"
        "The member of `data_defaults` that is named like the dataset is chosen automatically."
    )
    defaults = default_members("train")
    rows = []
    for group, members in groups().items():
        if group in CLASS_GROUPS:
            names = [link(f"{group}={name}", name) for name in members]
        else:
            names = [link(f"{group}=", name) for name in members]
        default = f"`{defaults[group]}`" if defaults.get(group) else ""
        rows.append([f"`{group}`", default, ", ".join(names)])
    yield table(["Group", "Default", "Members"], rows)

    for group, members in groups().items():
        if group in CLASS_GROUPS:
            continue
        yield f"### `{group}=`"
        rows = [
            [f"`{name}`", preset_contents(group, path), opening_comment(path)]
            for name, path in members.items()
        ]
        yield table(["Member", "What it sets", "Note"], rows)


def dataset_paragraphs() -> Iterator[str]:
    yield "## Datasets"
    yield "A key that is shown with `+` is not in the dataset's config file, and needs that sign."
    for name, path in groups()["data"].items():
        values = load(path)
        kind = class_named(values["_target_"])
        yield f"### `data={name}`"
        yield description(kind)
        rows = [setting("data.name", str, values["name"], meaning(gsi.Dataset, "name"))]
        rows += class_settings(kind, "data.", values)
        for key in PROTOCOL_SHORTCUTS:
            if key in values:
                annotation = Protocol.model_fields[key].rebuild_annotation()
                text = meaning(Protocol, key)
                rows.append(setting(f"data.{key}", annotation, values[key], text))
        # The simulators inherit a `root` that can only be null.
        yield settings_table([row for row in rows if row.type != "null"])
        rules = ", ".join(overrides(values["protocol"])) or "the default values"
        yield f"Its [protocol](#protocols) has {rules}."

    yield "### Protocols"
    yield "A protocol says which walks train, which are the gallery and which are probes."
    yield settings_table(model_settings(Protocol, "data.protocol."))


def representation_paragraphs() -> Iterator[str]:
    yield "## Representations"
    yield "Each representation is one branch of the model, and takes these keys beside its own."
    yield settings_table(branch_settings())
    for name, path in groups()["representation"].items():
        values = load(path)[name]
        kind = class_named(values["_target_"])
        yield f"### `representation={name}`"
        yield opening_comment(path)
        yield description(kind)
        yield settings_table(class_settings(kind, f"representation.{name}.", values))
        branch = {key: value for key, value in values.items() if key in Branch.model_fields}
        if branch:
            yield f"Its branch has {', '.join(overrides(branch))}."


def branch_settings() -> list[Setting]:
    rows = []
    for row in model_settings(Branch, "representation.NAME."):
        if row.default == "required":  # The recipe fills it in before the class checks it.
            row = row._replace(default="that of `backbone`")
        rows.append(row)
    return rows


def backbone_paragraphs() -> Iterator[str]:
    yield "## Backbones"
    members = groups()["backbone"]
    for name in sorted(BUILT_IN):
        kind = class_named(name)
        if not issubclass(kind, gsi.Backbone):
            continue
        yield f"### `backbone={name}`" if name in members else f"### `{name}`"
        yield description(kind)
        if name not in members:
            yield f"It has no config file. Choose it with `_target_: {name}` in one of your own."
        yield settings_table(class_settings(kind, "backbone.", {}))
        values = load(members[name]) if name in members else {}
        if "backbone" in values:  # This file also sets keys outside its group.
            del values["backbone"]
            yield f"Choosing it also sets {', '.join(overrides(values))}."


def loss_paragraphs() -> Iterator[str]:
    yield "## Losses of the field's models"
    yield f"The keys of the other losses are under {link('gsi train')}."
    for member, path in groups()["loss"].items():
        terms = {name: term for name, term in load(path).items() if isinstance(term, dict)}
        for name, values in terms.items():
            kind = class_named(values["_target_"])
            yield f"### `loss.{name}`"
            yield f"{description(kind)} `loss={member}` adds it."
            weight = model_settings(LossTerm, f"loss.{name}.")
            yield settings_table(weight + class_settings(kind, f"loss.{name}.", values))


def settings_paragraphs() -> Iterator[str]:
    yield SETTINGS_OPENING
    commands = ", ".join(link(f"gsi {command}", command) for command in COMMANDS)
    yield (
        f"- Commands: {commands}\n"
        "- [Config groups](#config-groups), and what each preset sets\n"
        "- [Datasets](#datasets) and [protocols](#protocols)\n"
        "- [Representations](#representations), [backbones](#backbones) and "
        "[losses](#losses-of-the-fields-models)"
    )
    yield from command_paragraphs()
    yield from group_paragraphs()
    yield from dataset_paragraphs()
    yield from representation_paragraphs()
    yield from backbone_paragraphs()
    yield from loss_paragraphs()
