"""Name the defects of a rolled or machined surface, and find them on a strip."""

from softgauge.apps.defects.gauge import Defects

__all__ = ["Defects"]
