"""What a person can ask of a plant, and do to it, from any process, whether or not its service runs."""

from softgauge.live.changing import promote, roll_back, shadow
from softgauge.live.entering import LabResult, enter_lab, lab_results, withdraw_lab
from softgauge.live.looking import Overview, events, overview, review, trend

__all__ = [
    "LabResult",
    "Overview",
    "enter_lab",
    "events",
    "lab_results",
    "overview",
    "promote",
    "review",
    "roll_back",
    "shadow",
    "trend",
    "withdraw_lab",
]
