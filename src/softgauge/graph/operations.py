"""The operations of a graph, as they are stored. Each makes one vector from earlier ones."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

NEVER = 1e30  # stands for infinity, which JSON and PLCs lack, and fits a 32-bit float
TICK = 1e-3  # a clock within this share of a step has reached it, whatever the rounding
MOST_NUMBERS = 50_000_000

type Function = Literal[
    "tanh", "exp", "log", "sqrt", "abs", "add", "sub", "mul", "div", "min", "max", "above", "equal", "where"
]
ARGUMENTS = {"tanh": 1, "exp": 1, "log": 1, "sqrt": 1, "abs": 1, "where": 3}  # the others take two


class Operation(Struct, tag_field="op", tag=str.lower, kw_only=True, omit_defaults=True):
    width: int
    of: tuple[int, ...] = ()  # the operations whose results it reads
    name: str = ""


class Input(Operation):
    """Set by the caller."""


class Constant(Operation):
    values: list[float]


class Take(Operation):
    """Elements of the arguments, which are laid end to end."""

    indices: list[int]


class Map(Operation):
    """Element by element; an argument of one element serves for all. True is 1 and false is 0."""

    function: Function


class Reduce(Operation):
    function: Literal["sum", "max", "argmax"]


class Affine(Operation):
    """`weights @ x + bias`."""

    weights: list[list[float]]
    bias: list[float]


class Distance(Operation):
    """The squared distance from each centre."""

    centres: list[list[float]]


class Product(Operation):
    """`a @ b.T` for two matrices that lie row by row, each with rows of `inner` elements."""

    inner: int


class Filter(Operation):
    """First-order lags of x, given (x, seconds since the last scan).

    It is exact if x moves in a straight line between scans, so a lag is the same at any scan period:
    `y = x + exp(-h) (y - x_before) - (1 - exp(-h)) / h (x - x_before)`, with `h = seconds / lag`.
    """

    lags: list[float]


class Delay(Operation):
    """Each element of x as it was `steps * step` seconds ago, given (x, seconds since the last scan).

    It remembers x once every `step` seconds and interpolates, so any scan period will do.
    """

    step: float
    steps: list[int]


class Previous(Operation):
    """What `source`, which may come later in the list, was in the scan before."""

    source: int
    initial: list[float]


type AnyOperation = (
    Input | Constant | Take | Map | Reduce | Affine | Distance | Product | Filter | Delay | Previous
)


class Graph(Struct):
    operations: list[AnyOperation]
    outputs: dict[str, int]

    def __post_init__(self) -> None:
        """The executor trusts every index, so a graph that does not add up must not exist."""
        widths = [operation.width for operation in self.operations]
        for number, operation in enumerate(self.operations):
            reads_earlier = all(0 <= source < number for source in operation.of)
            if not (operation.width > 0 and reads_earlier and _fits(operation, widths)):
                raise ValueError(f"operation {number} does not fit its arguments")
        if not all(0 <= number < len(widths) for number in self.outputs.values()):
            raise ValueError("an output names no operation")
        if sum(widths) + self.state_size > MOST_NUMBERS:
            raise ValueError(f"the graph holds more than {MOST_NUMBERS:,} numbers")

    @property
    def inputs(self) -> dict[str, int]:
        return {op.name: number for number, op in enumerate(self.operations) if isinstance(op, Input)}

    def width(self, output: str) -> int:
        return self.operations[self.outputs[output]].width

    @property
    def state_size(self) -> int:
        return sum(map(state_size, self.operations))

    @property
    def multiply_adds(self) -> int:
        return sum(self._multiply_adds())

    def _multiply_adds(self) -> Iterator[int]:
        for op in self.operations:
            match op:
                case Affine() | Distance():
                    yield op.width * self.operations[op.of[0]].width
                case Product():
                    yield op.width * op.inner
                case Map() | Filter() | Delay():
                    yield op.width
                case Reduce():
                    yield self.operations[op.of[0]].width


def state_size(op: AnyOperation) -> int:
    """How many numbers the operation carries from one scan to the next."""
    if isinstance(op, Delay):
        return 1 + sum(op.steps) + op.width
    return op.width * (2 if isinstance(op, Filter) else isinstance(op, Previous))


def _fits(op: AnyOperation, widths: list[int]) -> bool:
    given = [widths[source] for source in op.of]
    match op:
        case Input():
            return not given
        case Constant():
            return not given and len(op.values) == op.width
        case Take():
            return len(op.indices) == op.width and min(op.indices) >= 0 and max(op.indices) < sum(given)
        case Map():
            return len(given) == ARGUMENTS.get(op.function, 2) and {*given, 1} == {op.width, 1}
        case Reduce():
            return len(given) == op.width == 1
        case Affine():
            return len(op.bias) == len(op.weights) == op.width and [*{*map(len, op.weights)}] == given
        case Distance():
            return len(op.centres) == op.width and [*{*map(len, op.centres)}] == given
        case Product():
            whole_rows = len(given) == 2 and op.inner > 0 and not any(width % op.inner for width in given)
            return whole_rows and given[0] * given[1] == op.width * op.inner**2
        case Filter():
            return given == [op.width, 1] and len(op.lags) == op.width and min(op.lags) > 0
        case Delay():
            return given == [op.width, 1] and len(op.steps) == op.width and min(*op.steps, op.step) > 0
        case Previous():
            return not given and widths[op.source :][:1] == [len(op.initial)] == [op.width] and op.source >= 0
