"""Calculated inputs. A formula is parsed and turned into graph operations; it is never run as code."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from softgauge.errors import InputError
from softgauge.graph import Builder, Signal, where

MOST_CHARACTERS = 500
TINY, HUGE = 1e-15, 1e15  # a product of two still fits a 32-bit float


def _quotient(a: Signal, b: Signal) -> Signal:
    return a / where(b.map("abs") > TINY, b, TINY)


def _log(a: Signal) -> Signal:
    return a.at_least(TINY).map("log")


def _exp(a: Signal) -> Signal:
    return a.at_most(34).map("exp")


OPERATORS: dict[type, Callable[[Signal, Signal], Signal]] = {
    ast.Add: Signal.__add__,
    ast.Sub: Signal.__sub__,
    ast.Mult: Signal.__mul__,
    ast.Div: _quotient,
    ast.Pow: lambda a, b: _exp(_log(a) * b),
}
FUNCTIONS: dict[tuple[str, int], Callable[..., Signal]] = {
    ("log", 1): _log,
    ("ln", 1): _log,
    ("log10", 1): lambda a: _log(a) * 0.4342944819032518,
    ("exp", 1): _exp,
    ("sqrt", 1): lambda a: a.at_least(0).map("sqrt"),
    ("abs", 1): lambda a: a.map("abs"),
    ("min", 2): Signal.at_most,
    ("max", 2): Signal.at_least,
}


@dataclass(frozen=True)
class Formula:
    """Arithmetic on tags. A name that is not one word goes in quotes or backticks."""

    text: str

    @property
    def names(self) -> list[str]:
        builder, found = Builder(), dict[str, Signal]()
        self.signal(builder, lambda name: found.setdefault(name, builder.constant(0)))
        return list(found)

    def signal(self, builder: Builder, tag: Callable[[str], Signal]) -> Signal:
        def of(node: ast.expr) -> Signal:
            match node:
                case ast.Constant(value=int() | float() as number) if abs(number) < HUGE:
                    return builder.constant(number)
                case ast.Constant(value=str() as name):
                    return tag(name)
                case ast.Name() | ast.Attribute():
                    return tag(ast.get_source_segment(text, node) or "")
                case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                    return of(node.operand) * (-1 if isinstance(sign, ast.USub) else 1)
                case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=2 | 3 | 4 as power)):
                    return reduce(
                        lambda a, b: (a * b).clipped(-HUGE, HUGE), [of(node.left)] * int(power.real)
                    )
                case ast.BinOp() if type(node.op) in OPERATORS:
                    return OPERATORS[type(node.op)](of(node.left), of(node.right)).clipped(-HUGE, HUGE)
                case ast.Call(func=ast.Name(id=name), keywords=[]) if (
                    name.lower(),
                    len(node.args),
                ) in FUNCTIONS:
                    return FUNCTIONS[name.lower(), len(node.args)](*map(of, node.args))
            raise SyntaxError(f"{ast.unparse(node)} is not allowed")

        if len(self.text) > MOST_CHARACTERS:
            raise InputError(
                f"A formula has {len(self.text):,} characters, and the limit is {MOST_CHARACTERS}."
            )
        text = self.text.strip().replace("`", '"').replace("^", "**")
        try:
            return of(ast.parse(text, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InputError(
                f'The formula "{self.text}" cannot be used: {getattr(error, "msg", error)}. Use tags, '
                f"numbers, + - * / ^ and {', '.join(name for name, _ in FUNCTIONS)}. "
                "Put odd tag names in backticks."
            ) from error
