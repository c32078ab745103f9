"""Temperature from a colour camera, and finding what glows in its pictures."""

import softgauge.vision  # noqa: F401  (first, so that a missing extra is explained)
from softgauge.apps.pyrometer.finder import Finder
from softgauge.apps.pyrometer.gauge import Pyrometer
from softgauge.apps.pyrometer.matcher import Matcher

__all__ = ["Finder", "Matcher", "Pyrometer"]
