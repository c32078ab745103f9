"""One page that ranks a site's sensors, with those that need attention first."""

from collections.abc import Iterator, Mapping
from urllib.parse import quote

from msgspec import Struct, field

from softgauge.report.page import Link, Page
from softgauge.sensor.scores import LAST_LAB, Score

ALIKE = 0.03  # errors within this share of each other


class Standing(Struct):
    fingerprint: str = ""
    scores: dict[str, Score] = field(default_factory=dict)
    against_service: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str = ""
    model: str = ""  # a digest of the file that was written
    rival: str = ""  # and of the model in service that it was compared with

    def concerns(self, target: str) -> list[str]:
        score = self.scores[target]
        concerns = [] if score.decision == "deploy" else [score.verdict]
        if self.against_service.get(target, 1) > 1 + ALIKE:
            concerns.append("It is worse than the model in service.")
        if score.coverage is not None and score.coverage < 0.75:
            concerns.append(f"Its 90% interval covered only {score.coverage:.0%}.")
        return concerns + self.warnings


def _compared(ratio: float | None) -> str | None:
    if ratio is None:
        return None
    return (
        "alike" if abs(ratio - 1) <= ALIKE else f"{abs(ratio - 1):.0%} {'better' if ratio < 1 else 'worse'}"
    )


def _rows(standings: Mapping[str, Standing]) -> Iterator[tuple[float, bool, tuple[object, ...]]]:
    """How poor each is, whether it needs attention, and its cells."""
    for name, standing in standings.items():
        if standing.error:
            yield float("inf"), True, (name, None, "not fitted", None, None, None, standing.error)
        for target, score in standing.scores.items():
            last_lab, concerns = score.baselines.get(LAST_LAB), standing.concerns(target)
            comparisons = (
                _compared(score.rmse / last_lab if last_lab else None),
                _compared(standing.against_service.get(target)),
            )
            cells = (
                Link(name, f"{quote(name)}.html"),
                target,
                score.decision,
                score.rmse,
                *comparisons,
                " ".join(concerns),
            )
            yield score.rmse / (min(score.baselines.values()) + 1e-300), bool(concerns), cells


def ranking_page(standings: Mapping[str, Standing]) -> Page:
    rows = sorted(_rows(standings), key=lambda row: row[0])
    troubled, sound = (
        [cells for _, attention, cells in rows if attention == wanted] for wanted in (True, False)
    )
    page = Page("The site's sensors", "Each is scored on results that it had not learned from.")
    page.verdict(
        f"{len(sound)} of {len(rows)} are fit to deploy, and {len(troubled)} need attention.",
        "use with care" if troubled else "deploy",
    )
    header = (
        "sensor",
        "target",
        "verdict",
        "RMSE",
        "against the last lab",
        "against the model in service",
        "why",
    )
    if troubled:
        page.heading("Need attention, the worst first")
        page.table(header, troubled[::-1])
    if sound:
        page.heading("Fit to deploy, the best first")
        page.table(header[:-1], (cells[:-1] for cells in sound))
    return page
