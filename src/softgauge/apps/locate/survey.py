"""A survey: signal strengths that were read at known positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from softgauge.arrays import Array
from softgauge.data.aliases import bare, called, needed_column
from softgauge.data.table import Table, find_name
from softgauge.errors import InputError, counted
from softgauge.models.centres import squared_distances

X, Y = (
    f"(pos|position|coord|ref)?{axis}(pos|coord|coordinate)?(m|ft|cm|mm)?|{word}(ing)?(m)?|{globe}"
    for axis, word, globe in (("x", "east", "lon(gitude)?"), ("y", "north", "lat(itude)?"))
)
LABEL = "point|spot|place|position|location"
TRACK = "track|device|tag|beacon|mac|asset|user"
NO_SIGNAL = (
    f"({LABEL}|{TRACK})?(id|no|number)?|z(m)?|height|floor|building|heading|orientation|channel|t|time.*|scan"
)
SENDER = "(anchor|beacon|ap|bssid|ssid|mac|node|gateway|transmitter)(id|name|address)?"
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}  # in metres
WEAKEST = -120.0  # dBm. Loggers write 0, 100, -127 or -200 for an anchor that is not heard.
LEAST_PLACES, MOST_PLACES, MOST_ANCHORS = 4, 800, 1000


def distances(these: Array, those: Array) -> Array:
    return np.sqrt(squared_distances(these, those))


@dataclass(frozen=True)
class Survey:
    """Positions count from `origin`, because map coordinates would swamp a 32-bit float."""

    source: str
    axes: tuple[str, str]
    unit: str
    names: list[str]
    sign: float  # -1 where the file leaves out the minus of dBm
    origin: Array
    positions: Array
    readings: Array  # dBm, or NaN
    anchors: Array  # NaN where the position is not known
    notes: list[str]

    def __getitem__(self, rows: Array) -> Survey:
        return replace(self, positions=self.positions[rows], readings=self.readings[rows])

    @cached_property
    def extent(self) -> float:
        return float(np.ptp(self.positions, axis=0).max())

    def cells(self, most: int) -> Array:
        """Each row's place. Where there are more than `most`, as on a walk, near ones are merged."""
        size = self.extent / 2000
        while (
            found := np.unique((self.positions / size).round(), axis=0, return_inverse=True)[1]
        ).max() >= most:
            size *= 1.3
        return found.ravel()

    @cached_property
    def place(self) -> Array:
        return self.cells(MOST_PLACES)

    @cached_property
    def places(self) -> Array:
        return self.by_place(self.positions)

    def by_place(self, values: Array) -> Array:
        return group_means(values, self.place)


def group_means(values: Array, groups: Array) -> Array:
    known = np.isfinite(values)
    sums, counts = np.zeros((2, groups.max() + 1, values.shape[1]))
    np.add.at(sums, groups, np.where(known, values, 0))
    np.add.at(counts, groups, known)
    return sums / np.where(counts, counts, np.nan)


def heard(values: Array, sign: float) -> Array:
    dbm = sign * values
    return np.where((dbm > WEAKEST) & (dbm < 0) & (values != 100), dbm, np.nan)


def survey_of(
    table: Table, anchors: Table | None, x: str | None, y: str | None, signals: Sequence[str]
) -> Survey:
    axes = (
        needed_column(table, X, x, "--x", "the x position"),
        needed_column(table, Y, y, "--y", "the y position"),
    )
    names = [needed_column(table, "", name, "--signal", "a signal") for name in signals] or [
        name
        for name in table.numbers
        if name not in (*axes, *table.words) and name not in called([name], NO_SIGNAL)
    ]
    if len(names) > MOST_ANCHORS:
        raise InputError(
            f"{table.source} has {len(names):,} anchors. Choose {MOST_ANCHORS:,} or fewer with --signal."
        )
    values = np.reshape([table.numbers[name] for name in names], (len(names), table.rows)).T
    sign = 1.0 if (np.isfinite(heard(values, 1))).any() else -1.0
    readings, positions = heard(values, sign), np.column_stack([table.numbers[name] for name in axes])
    placed = np.isfinite(positions).all(axis=1)
    useful = np.array([len(np.unique(each[np.isfinite(each)])) > 1 for each in readings[placed].T], bool)
    notes = [*table.doubts, *["The signals have no minus sign, and were read as -dBm."] * (sign < 0)]
    if not useful.any():
        raise InputError(
            f"{table.source} has no signal strengths. Give each anchor a column of dBm, such as -59."
        )
    if not useful.all():
        notes.append(f"Not used, as they hold no varying dBm: {', '.join(np.array(names)[~useful][:12])}.")
    names, readings = np.array(names)[useful].tolist(), readings[:, useful]
    if not (usable := placed & np.isfinite(readings).any(axis=1)).all():
        notes.append(f"Left out, with no position or no signal: {counted((~usable).sum(), 'row')}.")
    if (count := len(np.unique(positions[usable], axis=0))) < LEAST_PLACES:
        raise InputError(
            f"{table.source} has readings from {count} position{'s' * (count != 1)}. A survey needs at least "
            f"{LEAST_PLACES}, and does well with one every 2 to 3 m."
        )
    _check_layout(table, axes, names, positions[usable])
    notes += _mixed_up(table)
    origin = positions[usable].min(axis=0) / 2 + positions[usable].max(axis=0) / 2
    known = _anchor_positions(anchors, names, axes, notes) if anchors else np.full((len(names), 2), np.nan)
    unit = table.units.get(axes[0]) or next((u for u in UNITS if bare(axes[0]).endswith(f"x{u}")), "m")
    positions = positions[usable] - origin
    return Survey(
        table.source, axes, unit, names, sign, origin, positions, readings[usable], known - origin, notes
    )


def _check_layout(table: Table, axes: tuple[str, str], names: list[str], positions: Array) -> None:
    if np.ptp(positions, axis=0).max() < 0.1 and np.abs(positions).max() <= 180:
        raise InputError(
            f'{table.source}: "{axes[0]}" and "{axes[1]}" span less than 0.1, as degrees would. '
            "Give the positions in metres."
        )
    senders = [name for name in called(table.names, SENDER) if len(set(table.text(name))) > 2]
    if len(names) == 1 and senders:
        raise InputError(
            f'{table.source} has a row for each "{senders[0]}". Give each anchor a column of dBm instead, '
            "with a row for each scan, as a pivot table does."
        )


def _mixed_up(table: Table) -> list[str]:
    return [
        f'The rows differ in "{name}", but all go into one map. Fit one model for each.'
        for name in called(table.names, "floor|building|radio")
        if len(set(table.text(name))) > 1
    ]


def _anchor_positions(table: Table, names: list[str], axes: tuple[str, str], notes: list[str]) -> Array:
    columns = [
        needed_column(
            table, pattern, find_name(own, table.names), "a heading of x and y", "the anchors' positions"
        )
        for pattern, own in zip((X, Y), axes, strict=True)
    ]
    others = [name for name in table.names if name not in columns]
    if not others:
        raise InputError(f"{table.source} must have the columns name, x and y.")
    wanted = [bare(name) for name in names]
    label = max(others, key=lambda name: sum(bare(word) in wanted for word in table.text(name)))
    given = [bare(word) for word in table.text(label)]
    if twice := [word for word in table.text(label) if word and given.count(bare(word)) > 1]:
        raise InputError(f'{table.source} lists "{twice[0]}" twice. Keep one.')
    known = dict(zip(given, np.column_stack([table.numbers[name] for name in columns]), strict=True))
    found = np.array([known.get(name, known.get(_without_rssi(name), [np.nan] * 2)) for name in wanted])
    found[~np.isfinite(found).all(axis=1)] = np.nan
    lacking = [name for name, place in zip(names, found, strict=True) if np.isnan(place[0])]
    if len(lacking) == len(names):
        raise InputError(
            f"{table.source} gives x and y for none of the survey's anchors: {', '.join(names[:12])}."
        )
    if lacking:
        notes.append(f"{table.source} gives no position for {', '.join(lacking[:12])}, so it was estimated.")
    return found


def _without_rssi(name: str) -> str:
    return name.removesuffix("dbm").removeprefix("rssi").removesuffix("rssi")
