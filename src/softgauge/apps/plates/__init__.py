"""Number plates: read them with the bundled networks, or with characters of the user's own."""

import softgauge.vision  # noqa: F401  (first, so that a missing extra is explained)
from softgauge.apps.plates.batches import read_all
from softgauge.apps.plates.characters import Plates
from softgauge.apps.plates.fitting import Design, fit
from softgauge.apps.plates.reading import Reading, read

__all__ = ["Design", "Plates", "Reading", "fit", "read", "read_all"]
