"""Simulated building projects, with a price index that jumps as real ones do."""

import numpy as np
import polars as pl

TARGETS = ["cost", "concrete_m3", "steel_t"]
YEARS = np.arange(2012, 2025)
INDEX = 100 * np.cumprod([1, 1.02, 1.03, 1.01, 1.02, 1.05, 1.04, 1.02, 1.0, 1.12, 1.14, 1.04, 1.03])
# Each word's factor on the cost, the concrete and the steel.
STRUCTURES = {"masonry": (0.85, 0.6, 0.5), "concrete frame": (1, 1, 1), "steel frame": (1.15, 0.5, 1.9)}
FOUNDATIONS = {"strip": (0.96, 0.9, 0.95), "raft": (1, 1.1, 1.05), "piles": (1.1, 1.25, 1.1)}
FINISHES = {"basic": (0.88, 1, 1), "standard": (1, 1, 1), "high": (1.3, 1, 1)}


def price_index() -> pl.DataFrame:
    return pl.DataFrame({"year": YEARS, "index": INDEX.round(1)})


def projects(count: int, seed: int = 0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    when, storeys = random.integers(len(YEARS), size=count), random.integers(2, 25, count)
    area = (storeys * random.lognormal(6.6, 0.5, count)).round(-1)
    columns = {"name": [f"P{seed}{number:03}" for number in range(count)], "year": YEARS[when]}
    columns |= {"floor_area": area, "storeys": storeys}
    factors = np.ones((count, 3))
    for name, words in (("structure", STRUCTURES), ("foundation", FOUNDATIONS), ("finish", FINISHES)):
        columns[name] = chosen = random.choice(list(words), count).tolist()
        factors *= [words[word] for word in chosen]
    height = (
        1 + 0.0012 * (storeys - 7) ** 2
    )  # low blocks waste roof and footings; towers need lifts and cores
    rates = np.column_stack([2300 * area**-0.06 * INDEX[when] / 100, [0.38] * count, [0.05] * count])
    results = (area * height)[:, None] * rates * factors * random.lognormal(0, 0.04, (count, 3))
    return pl.DataFrame(columns | dict(zip(TARGETS, results.T.round(), strict=True)))
