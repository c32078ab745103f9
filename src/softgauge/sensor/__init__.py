"""A graph in service: input checks, status, interval and lab correction."""

from softgauge.sensor.checks import Tag
from softgauge.sensor.draft import Draft
from softgauge.sensor.head import Head, Opinion
from softgauge.sensor.sensor import Sensor
from softgauge.sensor.target import Target
from softgauge.sensor.tracker import Reading, Tracker

__all__ = ["Draft", "Head", "Opinion", "Reading", "Sensor", "Tag", "Target", "Tracker"]
