"""Temperature from a colour camera, and finding what glows in its pictures."""

from softgauge.apps.pyrometer.finder import Finder
from softgauge.apps.pyrometer.gauge import Pyrometer
from softgauge.apps.pyrometer.matcher import Matcher

__all__ = ["Finder", "Matcher", "Pyrometer"]
