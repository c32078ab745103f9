"""The compiled loop that applies a bank of 3 x 3 filters to an image, a row at a time, and pools them."""

import numpy as np

from softgauge.arrays import Array
from softgauge.compiling import compiled

FILTERS = 12
PAIRED = 7  # the first filters, whose products with each other are summed too
BLOCK = 8


@compiled("fast")
def pool(image: Array, row: Array, sums: Array, peaks: Array, products: Array) -> None:
    """Add each filter's response into `sums` (block rows x filters x columns) and `peaks`."""
    height, width = image.shape[0] - 2, image.shape[1] - 2
    zero, half = np.float32(0), np.float32(0.5)
    for y in range(height):
        up, here, down = image[y], image[y + 1], image[y + 2]
        for x in range(width):
            twice = here[x + 1] + here[x + 1]
            row[7, x], row[9, x] = here[x] + here[x + 2] - twice, up[x + 1] + down[x + 1] - twice
        for x in range(width):
            twice = here[x + 1] + here[x + 1]
            rising, falling = half * (down[x] + up[x + 2] - twice), half * (up[x] + down[x + 2] - twice)
            row[6, x], row[11, x] = rising - falling, abs(rising) + abs(falling)
        for x in range(width):
            row[4, x], row[5, x] = half * abs(here[x + 2] - here[x]), half * abs(down[x + 1] - up[x + 1])
        for x in range(width):  # the Hessian's eigenvalues are mean +- spread
            across, along, skew = row[7, x], row[9, x], row[6, x]
            row[0, x], row[1, x] = half * (across + along), half * np.sqrt((across - along) ** 2 + skew**2)
        for x in range(width):
            mean, spread = row[0, x], row[1, x]
            row[0, x], row[1, x] = mean + spread, spread - mean  # a dark line, a bright line
            row[2, x], row[3, x] = mean - spread, -mean - spread  # a dark spot, a bright spot
            row[6, x] = spread - half * abs(mean)  # a saddle
        for x in range(width):
            row[8, x], row[10, x] = -row[7, x], -row[9, x]
        block = y * sums.shape[0] // height
        for k in range(FILTERS):
            response, summed, peak = row[k], sums[block, k], peaks[k]
            for x in range(width):
                response[x] = max(response[x], zero)
            for x in range(width):
                summed[x] += response[x]
                peak[x] = max(peak[x], response[x])
            for other in range(0 if k < PAIRED else k, k + 1):
                total = zero
                for x in range(width):
                    total += response[x] * row[other, x]
                products[k, other] += total
