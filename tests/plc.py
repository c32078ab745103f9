"""Runs a Structured Text function block: blark parses it, and its tree is turned into Python.

It is as strict as the strictest PLCs: types never mix, and every name and index must exist.
"""

import re
from copy import deepcopy
from functools import cache

import numpy as np
from blark.parse import parse_source_code

OPERATORS = {"=": "==", "<>": "!=", "AND": "and", "OR": "or", "NOT": "not "}
FUNCTIONS = {
    "SEL": lambda choice, otherwise, then: then if choice else otherwise,
    "MIN": min,
    "MAX": max,
    "ABS": abs,
    "EXP": np.exp,
    "LN": np.log,
    "SQRT": np.sqrt,
    "TRUNC": int,
}
REAL = r"-?\d+\.\d+(?:E[+-]\d+)?"


@cache
def parsed(text):
    """blark takes a second for each thousand characters, so pieces that models share are parsed once."""
    result = parse_source_code(f"FUNCTION_BLOCK piece\n{text}\nEND_FUNCTION_BLOCK")
    assert result.exception is None, text
    return result.tree


def tree_of(piece):
    """Pieces that differ only in generated names and in real numbers are parsed once, with stand-ins."""
    originals = {}

    def stand_in(found):
        key = f"n_{len(originals)}" if found[0][0].isalpha() else f"{len(originals)}.5"
        originals[key] = found[0]
        return key

    tree = deepcopy(parsed(re.sub(rf"\b(?:[a-z](?:_?[a-z0-9])*_\d+|{REAL[2:]})\b", stand_in, piece)))
    for leaf in (*tree.find_data("variable_name"), *tree.find_data("real_literal")):
        leaf.children = [originals.get(child, child) for child in leaf.children]
    return tree


def name_of(tree):
    return "v_" + str(next(tree.find_data("variable_name")).children[0]).lower()


class FunctionBlock:
    def __init__(self, source, real):
        self.real, self.types = real, {}
        self.values = {"real": real, **FUNCTIONS}
        head, _, body = source.rpartition("END_VAR\n")
        for declaration in re.findall(r"^    \w+ :[^;]*;", head, re.MULTILINE):
            self.declare(declaration)
        body = body.removesuffix("END_FUNCTION_BLOCK\n")
        lines = []
        for piece in re.split(r"\n(?=(?!END_|ELSE)\S)", body):
            if re.sub(r"\(\*.*?\*\)", "", piece).strip():
                lines += self.statements(list(tree_of(piece).find_data("statement_list"))[-1])
        self.code = compile("\n".join(lines), "function block", "exec")

    def declare(self, text):
        given, first = text.removesuffix(";").partition(":=")[::2]
        tree = parsed(f"VAR {given.replace(given.split()[0], 'x', 1)}; END_VAR")
        name, kind = "v_" + given.split()[0].lower(), given.split()[-1]
        assert name not in self.types and "__" not in name and len(name) <= 34
        self.types[name] = {"DINT": int, "BOOL": bool}.get(kind, self.real)
        numbers = first.strip(" \n[]").replace(",", " ").split()
        assert all(re.fullmatch(r"\d+" if kind == "DINT" else REAL, number) for number in numbers)
        numbers = list(map(self.types[name], numbers))
        if bounds := [int(each.children[0]) for each in tree.find_data("integer")]:
            assert len(numbers) in (0, max(bounds) + 1)
            self.values[name] = dict(enumerate(numbers or [self.types[name](0)] * (max(bounds) + 1)))
            self.values[f"size_{name}"] = max(bounds) + 1
        else:
            self.values[name] = numbers[0] if numbers else self.types[name](0)

    def statements(self, tree):
        return [line for statement in tree.children for line in self.statement(statement)]

    def statement(self, tree):
        parts = [part for part in tree.children if part is not None]
        if tree.data == "assignment_statement":
            (place, kind), (value, given) = self.expression(parts[0]), self.expression(parts[-1])
            assert kind is given, place
            return [f"{place} = {value}"]
        if tree.data == "for_statement":
            first, last = (self.expression(part)[0] for part in parts[1:3])
            return [f"for {name_of(parts[0])} in range({first}, {last} + 1):", *self.block(parts[-1])]
        assert tree.data == "if_statement"
        condition, kind = self.expression(parts[0])
        assert kind is bool
        otherwise = ["else:", *self.block(parts[2].children[0])] if parts[2:] else []
        return [f"if {condition}:", *self.block(parts[1]), *otherwise]

    def block(self, tree):
        return [f"    {line}" for line in self.statements(tree)]

    def expression(self, tree):
        """Python source, and its type."""
        parts = [part for part in tree.children if part is not None]
        match tree.data:
            case "variable_name":
                return name_of(tree), self.types[name_of(tree)]
            case "multi_element_variable":
                index, kind = self.expression(parts[1].children[0])
                assert kind is int
                return f"{name_of(parts[0])}[{index}]", self.types[name_of(parts[0])]
            case "real_literal":
                self.values[name := f"number_{len(self.values)}"] = self.real(parts[0])
                return name, self.real
            case "integer":
                return str(parts[0]), int
            case "true" | "false":
                return str(tree.data == "true"), bool
            case "function_call":
                return self.call(str(parts[0].children[0]), [self.expression(part) for part in parts[1:]])
            case "unary_expression" if len(parts) == 2:
                value, kind = self.expression(parts[1])
                return f"({OPERATORS.get(parts[0], parts[0])}{value})", kind
        value, kind = self.expression(parts[0])
        for sign, (other, other_kind) in zip(parts[1::2], map(self.expression, parts[2::2]), strict=True):
            assert kind is other_kind, (value, other)
            value = f"({value} {'//' if sign == '/' and kind is int else OPERATORS.get(sign, sign)} {other})"
            kind = kind if sign in "+-*/" else bool
        return value, kind

    def call(self, function, arguments):
        values, kinds = zip(*arguments, strict=True)
        if function.startswith("DINT_TO_"):
            assert kinds == (int,)
            return f"real({values[0]})", self.real
        assert kinds == (*[bool] * (function == "SEL"), *[self.real] * (len(kinds) - (function == "SEL")))
        return f"{function}({', '.join(values)})", int if function == "TRUNC" else self.real

    def __call__(self, **inputs):
        for name, value in inputs.items():
            self.values[f"v_{name.lower()}"] = self.types[f"v_{name.lower()}"](value)
        with np.errstate(over="raise", invalid="raise", divide="raise"):  # a PLC would fault
            exec(self.code, self.values)

    def __getitem__(self, name):
        return self.values[f"v_{name.lower()}"]

    def stayed_within_its_arrays(self):
        sizes = {name[5:]: size for name, size in self.values.items() if name.startswith("size_")}
        return all(len(self.values[name]) == size for name, size in sizes.items())
