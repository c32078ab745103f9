"""From a case base to a model and its report, and learning from confirmed cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softgauge.apps.diagnose.cases import Cases, base_of, cases_in
from softgauge.apps.diagnose.gauge import Diagnose, gauge_of
from softgauge.apps.diagnose.report import ILLUSTRATIVE, diagnosis_report
from softgauge.apps.diagnose.study import Study, study_of
from softgauge.apps.diagnose.symptoms import degrees_of
from softgauge.cores import one_blas_thread
from softgauge.data.options import ReadOptions
from softgauge.data.reading import options_from, read
from softgauge.data.table import Table, column_name, find_name, plain
from softgauge.errors import InputError, suggestion
from softgauge.report.page import Page
from softgauge.sensor.given import MISSING, as_wide, given_in

STARTER = Path(__file__).with_name("buildings.csv")


@dataclass(frozen=True)
class Diagnosed:
    model: Diagnose
    report: Page
    study: Study


def fit(
    data: Any, target: str | None = None, *, ignore: Sequence[str] = (), subtitle: str = "", **reading: Any
) -> Diagnosed:
    options = options_from(as_wide(reading))
    table = read(data, options)
    cases, notes = cases_in(table, target, ignore)
    notes += [ILLUSTRATIVE] * any(
        "model-written" in each for each in table.words.get(find_name("source", table.words) or "", ())
    )
    return _fitted(cases, notes, table.source, options, f"{subtitle} From {table.source}.".strip())


def confirm(
    model: Diagnose, data: Any, cause: str | None = None, new: bool = False, **reading: Any
) -> Diagnosed:
    """Learn from cases whose cause was found. A cause that is not yet known needs `new`."""
    (table, notes), target = model.symptoms_in(data, **reading), model.targets[0]
    causes = [cause.strip()] * table.rows if cause else table.text(table.name(target.name)).tolist()
    spellings = {plain(known): known for known in target.classes}
    for row, (each, given) in enumerate(zip(causes, given_in(table, model.tags), strict=True), 1):
        if not each or (given == MISSING).all():
            raise InputError(
                f"{table.source}: case {row} needs both a cause and a symptom. Nothing was added."
            )
        if not new and plain(each) not in spellings:
            raise InputError(
                f'"{each}" is not a known cause. {suggestion(each, target.classes)} If it is new, pass --new.'
            )
    _check_words(model, table)
    cases = model.cases.with_confirmed(table, [spellings.get(plain(each), each) for each in causes])
    notes += [ILLUSTRATIVE] * (ILLUSTRATIVE in model.warnings)
    return _fitted(
        cases, notes, table.source, model.reading, "From the model's case base, with its confirmed cases."
    )


def case_of(model: Diagnose, symptoms: Mapping[str, object]) -> Table:
    """One case as it is typed. Symptoms that are left out are not known."""
    names = [tag.name for tag in model.tags]
    cells = {column_name(name, names, "The model"): str(value) for name, value in symptoms.items()}
    # An insulation tester shows ">999" for a sound circuit, and that limit says as much as the number would.
    cells = {name: cell.lstrip(">≥＞ ") for name, cell in cells.items()}
    if not any(cells.values()):
        raise InputError(f"Give symptoms as NAME=VALUE. There are: {', '.join(names[:20])}.")
    table = read(pl.DataFrame({name: [cells.get(name)] for name in names}, dict.fromkeys(names, pl.String)))
    table = model.symptoms_in(table)[0]
    for tag, value in zip(model.tags, given_in(table, model.tags)[0], strict=True):
        if cells.get(tag.name) and value == MISSING:
            raise InputError(
                f"{tag.name}={cells[tag.name]} is not understood. Give a number, or a word such as low."
            )
    _check_words(model, table)
    return table


def _check_words(model: Diagnose, table: Table) -> None:
    for tag in filter(degrees_of, model.tags):
        if len(strange := np.flatnonzero(tag.column(table) == len(tag.words))):
            word = table.text(table.name(tag.name))[strange[0]]
            raise InputError(
                f'"{word}" is not a level of {tag.name}. {suggestion(word, filter(str.isascii, tag.words))}'
            )


def _fitted(cases: Cases, notes: list[str], source: str, reading: ReadOptions, subtitle: str) -> Diagnosed:
    base = base_of(cases, notes, source)
    with one_blas_thread():
        study = study_of(base)
    model = gauge_of(study, reading=reading, warnings=base.notes)
    return Diagnosed(model, diagnosis_report(model, study, subtitle), study)
