"""diagnose fit, ask, confirm and cases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import Model, ModelOutput, Reading, TableOutput, group, reads
from softgauge.errors import InputError

if TYPE_CHECKING:
    from softgauge.apps.diagnose import Diagnose, Diagnosed

Case = Annotated[
    list[str], Argument(metavar="NAME=VALUE...|FILE", help="One case's symptoms, or a table of cases.")
]


def register(app: Typer) -> None:
    commands = group("Faults of electrical equipment, from symptoms and past cases.")
    for command in (fit, ask, confirm, cases):
        commands.command()(command)
    app.add_typer(commands, name="diagnose")


@reads
def fit(
    data: Annotated[list[str], Argument(metavar="CASES...", help="One row for each diagnosed case.")],
    *,
    output: ModelOutput,
    target: Annotated[str | None, Option(metavar="COL", help="The cause that was found.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COL", help="A column that is no symptom.")] = None,
    reading: Reading,
) -> None:
    """Learn from past cases, and validate on cases that are left out."""
    from softgauge.apps import diagnose as gauge

    terminal.check_model_outputs(output, data)
    _show(gauge.fit(data, target, ignore=ignore or [], **reading), output)


def _show(done: Diagnosed, output: Path) -> None:
    from softgauge.apps.diagnose import report

    for note in done.model.warnings:
        terminal.progress(f"Note: {note}")
    terminal.paragraph(report.verdict(done.model, done.study)[0])
    terminal.table(report.CAUSE_HEADER, report.cause_rows(done.study))
    terminal.save_model(done.model, done.report, output)


@reads
def ask(model: Model, case: Case, *, reading: Reading) -> None:
    """Print the ranked causes, the rules that fired and the nearest cases. `predict` writes them."""
    _answer(*_loaded(model, case), reading)


def _answer(gauge: Diagnose, data: Any, reading: Reading) -> None:
    results = gauge.results(data, **reading)
    for note in results.notes:
        terminal.progress(f"Note: {note}")
    for number, row in enumerate(results.frame.iter_rows(named=True), 1):
        terminal.paragraph(f"Case {number}: {row['status']}" + f", as {row['reason']}" * bool(row["reason"]))
        parts = {"causes": row["ranked"], "rules": row["rules"], "nearest": row["nearest"]}
        lines = [
            [name * (not at), each]
            for name, text in parts.items()
            for at, each in enumerate(text.split("; "))
        ]
        if row["status"] != "bad":
            terminal.table(lines[0], [[name, each or "none"] for name, each in lines[1:]])


@reads
def confirm(
    model: Model,
    case: Case,
    *,
    cause: Annotated[
        str | None, Option(metavar="NAME", help="What was found, unless the table has it.")
    ] = None,
    new: Annotated[bool, Option("--new", help="The cause is not yet in the case base.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="M.json", help="By default, the model is updated.")
    ] = None,
    reading: Reading,
) -> None:
    """Add an accepted diagnosis to the case base, and learn from it."""
    from softgauge.apps import diagnose

    terminal.check_model_outputs(output or model, case)
    gauge, data = _loaded(model, case)
    if not cause and data is not case:
        raise InputError("Say what was found with --cause.")
    _show(diagnose.confirm(gauge, data, cause, new, **reading), output or model)


def cases(
    model: Annotated[Path | None, Argument(metavar="[M.json]", help="Without it, the starter cases.")] = None,
    *,
    output: TableOutput,
) -> None:
    """Write a model's case base, or the illustrative starter cases for buildings."""
    import polars as pl

    from softgauge.apps.diagnose import STARTER, Diagnose
    from softgauge.data.writing import Results
    from softgauge.graph.file import load

    if output.exists():
        raise InputError(f"{output} exists, and may hold cases of your own. Give -o another name.")
    frame = load(model, Diagnose).cases.frame() if model else pl.read_csv(STARTER)
    Results(frame).save(output)
    print(
        f"Wrote {len(frame)} cases to {output}" + ". They are model-written and illustrative." * (not model)
    )


def _loaded(model: Path, words: list[str]) -> tuple[Diagnose, Any]:
    from softgauge.apps.diagnose import Diagnose, case_of
    from softgauge.graph.file import load

    gauge = load(model, Diagnose)
    if not all("=" in word and "://" not in word and not Path(word).exists() for word in words):
        return gauge, words
    return gauge, case_of(gauge, dict(word.split("=", 1) for word in words))


def demo(folder: Path) -> None:
    from softgauge.apps import diagnose as gauge
    from softgauge.files import write_text

    write_text(folder / "cases.csv", gauge.STARTER.read_text("utf-8"))
    done = gauge.fit(folder / "cases.csv", subtitle="Model-written, illustrative faults of buildings.")
    _show(done, folder / "diagnose.json")
    symptoms = {"rcd_trips": "yes", "insulation_mohm": "0.3", "extent": "one circuit", "after_storm": "no"}
    print("\nFor " + ", ".join(f"{name}={value}" for name, value in symptoms.items()))
    _answer(done.model, gauge.case_of(done.model, symptoms), {})
