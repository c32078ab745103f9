"""Every tool's form, and its command line, come from its description in tools.toml."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Body
from msgspec import Struct

from softgauge.data.reading import options_from
from softgauge.errors import InputError, check_choice
from softgauge.web.folder import Folder, Here
from softgauge.web.jobs import Running

routes = APIRouter()


class Field(Struct, forbid_unknown_fields=True):
    """One of the folder's `files` of those kinds, one of `choices`, several numbers, or of its `kind`."""

    label: str
    option: str = ""  # without one, it is an argument
    files: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()  # the labels of its numbers
    kind: Literal["text", "texts", "number", "flag", "column", "columns", "target"] = "text"
    required: bool = False
    hint: str = ""

    def words(self, folder: Folder, values: list[str]) -> list[str]:
        """A value is joined to its option, so that none can pass for another option."""
        if not (values := [each.strip() for each in values if each.strip()]):
            if self.required:
                raise InputError(f"{self.label}: this is needed.")
            return []
        if self.files:
            values = [f"./{folder.name(folder.source(each))}" for each in values]
        elif not self.option:  # such a command takes what is not NAME=VALUE for a file
            for each in values:
                if "=" not in each or each.startswith("-") or Path(folder.source(each)).exists():
                    raise InputError(f"{self.label}: write {each} as NAME=VALUE.")
        if self.kind == "flag":
            return [self.option]
        if self.parts:
            return [self.option, *self._numbers(values)]
        return [f"{self.option}={each}" if self.option else each for each in values]

    def _numbers(self, values: list[str]) -> list[str]:
        try:
            return [f"{float(each):.15g}" for each, _ in zip(values, self.parts, strict=True)]
        except ValueError as error:
            raise InputError(f"{self.label}: give {len(self.parts)} numbers.") from error


class Action(Struct, forbid_unknown_fields=True):
    command: str
    label: str
    fields: list[Field]
    output: str = ""  # within the run's own folder, if it writes anything
    also: dict[str, str] = {}  # its other outputs, by option


class Tool(Struct, forbid_unknown_fields=True):
    title: str
    text: str
    group: str
    actions: list[Action]


class Demo(Struct, forbid_unknown_fields=True):
    title: str
    text: str
    tool: str


class Catalogue(Struct):
    tools: dict[str, Tool]
    demos: dict[str, Demo]


@cache
def catalogue() -> Catalogue:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=Catalogue)


@routes.get("/tools")
def described() -> Any:
    return msgspec.to_builtins(catalogue())


@routes.post("/tools/{name}/{place}")
def use(
    folder: Here,
    jobs: Running,
    name: str,
    place: int,
    values: Annotated[dict[str, list[str]], Body()],
    reading: Annotated[dict[str, Any], Body()],
) -> Any:
    """`values` are by label. Each run writes to a new folder, so it overwrites nothing."""
    check_choice("The tool", name, catalogue().tools)
    if (action := dict(enumerate(catalogue().tools[name].actions)).get(place)) is None:
        raise InputError(f"{name} has no such step.")
    words = action.command.split()
    for field in action.fields:
        words += field.words(folder, values.get(field.label, []))
    output = action.output and f"results/{name}"
    within = {"--output": action.output} | action.also
    return jobs.start(f"tool {name} {place}", words + reading_words(reading), output, within)


def reading_words(reading: dict[str, Any]) -> list[str]:
    return [
        f"--{option.replace('_', '-')}={each}"
        for option, value in msgspec.to_builtins(options_from(reading)).items()
        for each in (value if isinstance(value, list) else [value])
    ]


@routes.post("/demos/{name}")
def demo(jobs: Running, name: str) -> Any:
    check_choice("The demo", name, catalogue().demos)
    return jobs.start("demo", ["demo", name], f"demo-{name}")
