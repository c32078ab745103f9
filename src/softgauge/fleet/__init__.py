"""A whole site's sensors at once, on every core or on a Dask cluster."""

from softgauge.fleet.site import fit_fleet

__all__ = ["fit_fleet"]
