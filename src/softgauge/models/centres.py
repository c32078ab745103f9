"""Three ways to place the centres of an RBF network."""

import numpy as np

from softgauge.arrays import Array


def squared_distances(these: Array, those: Array) -> Array:
    """As one product, with the squared lengths in two further columns."""
    mine, theirs = (np.einsum("ij,ij->i", points, points) for points in (these, those))
    distances = np.column_stack([these, mine, np.ones_like(mine)]) @ np.vstack(
        [-2 * those.T, np.ones_like(theirs), theirs]
    )
    return np.maximum(distances, 0, out=distances)


def k_means(points: Array, count: int, random: np.random.Generator, rounds: int = 5) -> Array:
    """Lloyd's algorithm from a k-means++ start. Centres need only be well spread, not converged."""
    points = points.astype(np.float32)
    lengths = np.einsum("ij,ij->i", points, points)
    chosen, nearest = list[Array](), np.full(len(points), 1e30)
    while len(chosen) < count and (total := np.cumsum(nearest))[-1] > 1e-5 * len(points):
        chosen.append(point := points[np.searchsorted(total, random.random() * total[-1])])
        nearest = np.minimum(nearest, np.maximum(lengths - points @ (2 * point) + point @ point, 0))
    centres, lifted = np.array(chosen), np.pad(points, [(0, 0), (0, 1)], constant_values=1)
    for _ in range(rounds):
        owner = (lifted @ np.vstack([centres.T, -0.5 * (centres**2).sum(axis=1)])).argmax(axis=1)
        members = np.bincount(owner, minlength=len(centres))[:, None]
        sums = np.column_stack([np.bincount(owner, column, len(centres)) for column in points.T])
        centres = np.where(members > 0, sums / np.maximum(members, 1), centres).astype(np.float32)
    return centres.astype(float)


def subtractive(points: Array, count: int, radius: float) -> Array:
    """Chiu (1994): take the densest point, discount its neighbours, and repeat."""
    distances = squared_distances(points, points) / radius**2
    density = np.exp(-4 * distances).sum(axis=1)
    chosen: list[int] = []
    first = density.max()
    while len(chosen) < count and density.max() > 0.15 * first:
        chosen.append(int(density.argmax()))
        density = density - density[chosen[-1]] * np.exp(-4 / 1.5**2 * distances[chosen[-1]])
    return points[chosen]


def orthogonal_least_squares(points: Array, left: Array, count: int, width: float, goal: float) -> Array:
    """Chen, Cowan and Grant (1991): add the point whose unit explains most of what is `left`."""
    units = np.exp(-squared_distances(points, points) / (2 * width**2))
    linear = np.linalg.qr(np.column_stack([points, np.ones(len(points))]))[0]
    units, left = units - linear @ (linear.T @ units), left - linear @ (linear.T @ left)
    sizes, pulls = (units**2).sum(axis=0), units.T @ left
    chosen: list[int] = []
    directions = np.zeros((min(count, len(points)), len(points)))
    while len(chosen) < len(directions) and (not chosen or np.mean(left**2) > goal):
        gains = (pulls**2).sum(axis=1) / (np.maximum(sizes, 0) + 1e-8)
        gains[chosen] = -1
        best = int(gains.argmax())
        direction = units[:, best] - (directions @ units[:, best]) @ directions
        directions[len(chosen)] = direction = direction / (np.linalg.norm(direction) + 1e-12)
        chosen.append(best)
        along, explained = direction @ units, direction @ left
        sizes, pulls, left = (
            sizes - along**2,
            pulls - np.outer(along, explained),
            left - np.outer(direction, explained),
        )
    return points[chosen]
