"""How C and Structured Text spell the few things that a graph needs."""

from dataclasses import dataclass

import numpy as np

from softgauge.export.names import inert


@dataclass(frozen=True)
class C:
    single: bool
    equals, differs, assign = "==", "!=", "="

    @property
    def real(self) -> str:
        return "float" if self.single else "double"

    def number(self, value: float) -> str:
        return f"{np.float32(value)!s}f" if self.single else repr(float(value))

    def call(self, function: str, *arguments: str) -> str:
        """Some are the file's own, because the library's are slow."""
        own = {"min": "lesser", "max": "greater", "rise": "rise", "tanh": "tansig"}
        name = own.get(function) or {"abs": "fabs"}.get(function, function) + "f" * self.single
        return f"{name}({', '.join(arguments)})"

    def select(self, condition: str, then: str, otherwise: str) -> str:
        return f"({condition} ? {then} : {otherwise})"

    def whole(self, value: str) -> str:
        return f"(long)({value})"

    def real_of(self, whole: str) -> str:
        return f"({self.real}){whole}"

    def comment(self, text: str) -> str:
        return f"/* {inert(text)} */"

    def loop(self, index: str, count: int | str, body: list[str]) -> list[str]:
        return _braced(f"for (int {index} = 0; {index} < {count}; {index}++)", body)

    def when(self, condition: str, body: list[str], otherwise: list[str] | None = None) -> list[str]:
        if otherwise:
            return [f"if ({condition}) {{", *indented(body), "} else {", *indented(otherwise), "}"]
        return _braced(f"if ({condition})", body)


def _braced(head: str, body: list[str]) -> list[str]:
    return [f"{head} {{", *indented(body), "}"]


@dataclass(frozen=True)
class StructuredText:
    """It keeps to what the strictest dialects accept: no TANH, and no mixing of types."""

    single: bool
    equals, differs, assign = "=", "<>", ":="

    @property
    def real(self) -> str:
        return "REAL" if self.single else "LREAL"

    def number(self, value: float) -> str:
        digits, _, exponent = (str(np.float32(value)) if self.single else repr(float(value))).partition("e")
        return digits + ".0" * ("." not in digits) + (f"E{exponent}" if exponent else "")

    def call(self, function: str, *arguments: str) -> str:
        if function == "rise":  # 1 - exp(-x), which loses its digits for a small x, and has no function
            (x,) = arguments
            small = f"MIN({x}, 1.0)"  # a PLC computes both choices, and neither may overflow
            series = f"{x} * (1.0 - {small} / 2.0 * (1.0 - {small} / 3.0 * (1.0 - {small} / 4.0)))"
            return f"SEL({x} < {0.03 if self.single else 0.001}, 1.0 - EXP(-{x}), {series})"
        return f"{'LN' if function == 'log' else function.upper()}({', '.join(arguments)})"

    def select(self, condition: str, then: str, otherwise: str) -> str:
        return f"SEL({condition}, {otherwise}, {then})"

    def whole(self, value: str) -> str:
        return f"TRUNC({value})"

    def real_of(self, whole: str) -> str:
        return f"DINT_TO_{self.real}({whole})"

    def comment(self, text: str) -> str:
        return f"(* {inert(text)} *)"

    def loop(self, index: str, count: int | str, body: list[str]) -> list[str]:
        last = count - 1 if isinstance(count, int) else f"{count} - 1"
        return [f"FOR {index} := 0 TO {last} DO", *indented(body), "END_FOR;"]

    def when(self, condition: str, body: list[str], otherwise: list[str] | None = None) -> list[str]:
        return [
            f"IF {condition} THEN",
            *indented(body),
            *(["ELSE", *indented(otherwise)] if otherwise else []),
            "END_IF;",
        ]


type Dialect = C | StructuredText


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]
