"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

Model = Annotated[Path, Argument(metavar="M.json", help="A model file.")]
Data = Annotated[
    list[str], Argument(metavar="DATA...", help="History files, BOOK.xlsx#SHEET, or a database URL.")
]
Labs = Annotated[list[str] | None, Option(metavar="FILE", help="Lab results, with their sampling times.")]
LabDelay = Annotated[
    str | None, Option(metavar="TIME", help="Such as 4h. Stands in for a missing report time.")
]
ModelOutput = Annotated[
    Path, Option("--output", "-o", metavar="M.json", help="The model. Its report goes beside it.")
]
TableOutput = Annotated[Path, Option("--output", "-o", metavar="OUT.csv", help="A .csv or .parquet file.")]
FolderOutput = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Reading = dict[str, Any]

READING = {  # whether it may be repeated, its placeholder, and its help
    "time": (True, "COL", "The time column. Repeat it for a date and a time."),
    "reported": (True, "COL", "The column of the lab's report time."),
    "date_order": (False, "dmy|mdy|ymd", "Where the dates leave it open."),
    "timezone": (False, "ZONE", "Of times that have no offset, such as Europe/Berlin."),
    "encoding": (False, "NAME", "Such as utf-8, gbk or cp1252."),
    "decimal": (False, ".|,", "The decimal mark."),
    "tag_column": (True, "COL", "In a long table, the column of tag names."),
    "value_column": (False, "COL", "In a long table, the column of values."),
    "sheet": (False, "NAME", "Of a workbook."),
    "query": (False, "SQL", "For a database URL."),
    "period": (False, "TIME", "Put the tags on one clock with this step, such as 1min."),
}


def group(text: str) -> typer.Typer:
    """Plain help, because importing Rich takes longer than all the rest."""
    return typer.Typer(
        help=text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def reads(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's options. Those that were used reach it as `reading`."""

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        reading = {name: value for name in READING if (value := given.pop(name))}
        command(**given, reading=reading)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=Option(None, f"--{name.replace('_', '-')}", metavar=placeholder, help=text),
            annotation=list[str] | None if repeats else str | None,
        )
        for name, (repeats, placeholder, text) in READING.items()
    ]
    gathered.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in own + added}
    return gathered
