"""A report: one HTML file with everything in it. All that is given to it stays text."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from softgauge.files import PathLike, write_text
from softgauge.report.figures import Figure


def plotly_script() -> Path:
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


@cache
def _template() -> Any:
    from jinja2 import Template

    return Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )


class Link(NamedTuple):
    text: str
    to: str  # a file beside the page


def shown(value: object) -> str:
    if isinstance(value, float):
        return "–" if value != value else f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


class Page:
    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self.blocks: list[dict[str, Any]] = []

    def verdict(self, text: str, decision: str = "deploy") -> None:
        """`decision` sets the colour: "deploy", "use with care" or "do not deploy"."""
        self.blocks.append({"kind": "verdict", "text": text, "tone": decision.split()[0]})

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def notes(self, lines: Iterable[str]) -> None:
        self.blocks.append({"kind": "notes", "lines": list(lines)})

    def facts(self, facts: Mapping[str, object]) -> None:
        self.blocks.append({"kind": "facts", "facts": {name: shown(value) for name, value in facts.items()}})

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        cells = [[cell if isinstance(cell, Link) else shown(cell) for cell in row] for row in rows]
        self.blocks.append({"kind": "table", "header": header, "rows": cells})

    def figures(self, *figures: Figure) -> None:
        """Side by side, where there is room."""
        self.blocks.append(
            {
                "kind": "figures",
                "figures": [
                    msgspec.json.encode(each, enc_hook=lambda number: number.tolist()).decode()
                    for each in figures
                ],
            }
        )

    def pictures(self, pictures: Iterable[tuple[str, bytes]]) -> None:
        """Each is a caption, and the bytes of a PNG or JPEG file."""
        encoded = [(caption, base64.b64encode(content).decode()) for caption, content in pictures]
        self.blocks.append({"kind": "pictures", "pictures": encoded})

    def html(self, script: str = "") -> str:
        """`script` names a copy of Plotly's script beside the page. Without it, the page holds its own."""
        plots = any(block["kind"] == "figures" for block in self.blocks)
        plotly = plotly_script().read_text("utf-8") if plots and not script else ""
        return _template().render(page=self, plotly=plotly, script=script if plots else "")

    def save(self, path: PathLike) -> None:
        write_text(path, self.html())
