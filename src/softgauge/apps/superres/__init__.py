"""Video super-resolution: the frames around a chosen one, fused into one larger and sharper picture."""

import softgauge.vision  # noqa: F401  (first, so that a missing extra is explained)
from softgauge.apps.superres.clips import Enlarged, Settings, enlarge, write_clip
from softgauge.apps.superres.fusing import Fused, fuse
from softgauge.apps.superres.judging import Score, before_and_after, report, score

__all__ = [
    "Enlarged",
    "Fused",
    "Score",
    "Settings",
    "before_and_after",
    "enlarge",
    "fuse",
    "report",
    "score",
    "write_clip",
]
