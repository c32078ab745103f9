"""A controller and the setpoint adviser in service. Both only advise, unless told to write."""

import math
from concurrent.futures import Future
from typing import Any

from softgauge.control import Advice, Aim, Loop
from softgauge.control import Adviser as Search
from softgauge.control import Controller as Tuning
from softgauge.data.table import SECOND
from softgauge.durations import seconds, spoken
from softgauge.errors import InputError, suggestion
from softgauge.graph.file import load
from softgauge.live.estimating import Estimator
from softgauge.live.jobs import Job, Result, Site
from softgauge.live.limiting import limiters
from softgauge.live.plant import AdviserSettings, ControllerSettings
from softgauge.live.roles import Roles, feeding
from softgauge.sensor.checks import BAD, GOOD, STATUSES, UNCERTAIN
from softgauge.tomlfile import shaped

OBEYED = 0.01  # of the actuator's span: a read-back so near counts as the output itself
FRESH_SECONDS = 30  # advice that took longer to find is shown, and not written


def acting_job(site: Site, roles: Roles, settings: ControllerSettings | AdviserSettings) -> Job:
    if isinstance(settings, ControllerSettings):
        return Controller(site, roles, settings)
    return Adviser(site, roles, settings)


def _is_on(enabled: object) -> bool:
    return isinstance(enabled, float) and abs(enabled) > 0


class Controller(Job):
    """`applied` is the actuator as the plant has it, from which every start and every advice begins."""

    acts = ("output",)

    def __init__(self, site: Site, roles: Roles, settings: ControllerSettings) -> None:
        super().__init__(site, roles, settings)
        self.given, self.tuning = settings, load(site.plant.file(settings.model), Tuning)
        scans = (self.tuning.period or site.plant.period) / site.plant.period
        if not math.isclose(scans, round(scans), rel_tol=1e-3):
            raise InputError(
                f"it was tuned for a step every {spoken(self.tuning.period)}. Make that a multiple of period."
            )
        inputs = {} if isinstance(settings.inputs, str) else settings.inputs
        needed = {"measured", "applied", *["setpoint"] * (settings.setpoint is None)}
        if inputs.keys() - {"enabled"} != needed:
            raise InputError(f"inputs must be {', '.join(sorted(needed))}, and may have enabled.")
        columns = ["advice", "output", "kp", "ki", "kd"]
        self.wire(inputs, {column: column for column in columns}, numeric=inputs)
        self.lay_out(columns)
        self._scans = round(scans)
        self._limiter = limiters(settings, ["output"], site.plant.period * self._scans)
        self.tuning.start().step(None, None)  # the executor's code loads at its first use
        self._loop: Loop | None = None
        self._sent: float | None = None
        self._next, self._result = 0, (BAD, "", dict[str, Any]())

    def work(self, tick: int, time: int) -> Result:
        read = {"setpoint": self.given.setpoint} | dict(zip(self.names, self.read, strict=True))
        if missing := [name for name, value in read.items() if not isinstance(value, float)]:
            self._next, self._sent = 0, None
            if self._loop:  # or it would take all that has changed meanwhile for one scan's move
                self._loop.step(None, None)
            return BAD, f"{missing[0]} is missing", {}
        acting = self.given.write and _is_on(read.get("enabled", 1.0)) and self.outputs.reaches("output")
        if tick >= self._next:
            self._next, self._result = tick + self._scans, self._stepped(read, acting)
            return self._result
        # The output was sent once; repeating it could undo an operator's move.
        status, reason, values = self._result
        return status, reason, values | {"output": None}

    def _stepped(self, read: dict[str, Any], acting: bool) -> Result:
        loop = self._loop = self._loop or self.tuning.start(output=read["applied"], adapt=self.given.adapt)
        # The rounding of a read-back must not swallow small moves.
        low, high = self.tuning.limits
        obeyed = (
            acting
            and self._sent == loop.output
            and abs(read["applied"] - loop.output) < OBEYED * (high - low)
        )
        output = loop.step(read["setpoint"], read["measured"], None if obeyed else read["applied"])
        status, reason = STATUSES.index(loop.status), loop.reason
        if status == BAD:
            self._sent = None
            return status, reason, {}
        if limiter := self._limiter.get("output"):
            limiter.last = read["applied"]
            output, limit = limiter(output)
            reason = reason or (limit and f"the output is held back by {limit}")
        self._sent = output if acting else None
        gains = dict(zip(("kp", "ki", "kd"), map(float, loop.gains), strict=True))
        return (
            status,
            reason or "advisory" * (not acting),
            {"advice": output, "output": output if acting else None, **gains},
        )


class Adviser(Job):
    """It searches now and then, off the scan's thread, with a running sensor's model and corrections."""

    def __init__(self, site: Site, roles: Roles, settings: AdviserSettings) -> None:
        super().__init__(site, roles, settings)
        sensors = {name: job for name, job in site.jobs.items() if isinstance(job, Estimator)}
        if settings.sensor not in sensors:
            raise InputError(
                f'there is no sensor "{settings.sensor}". {suggestion(settings.sensor, sensors)}'
            )
        if isinstance(settings.inputs, str) or settings.inputs.keys() - {"enabled"} or settings.model:
            raise InputError("it takes its model and inputs from its sensor. Its only own input is enabled.")
        if settings.limits or settings.max_rate:  # a part of a joint move was never found to be safe
            raise InputError(
                "give its limits in aim, as bounds and max_move, so that the search keeps to them."
            )
        self.given, self.sensor = settings, sensors[settings.sensor]
        self._aim = shaped("aim", settings.aim, Aim, ("adjust", "limits", "bounds"))
        model = self.sensor.active.sensor
        Search(model, self._aim)
        adjusted = list(feeding([tag.name for tag in model.tags], self._aim.adjust))
        self.acts = [f"{tag}_setpoint" for tag in adjusted]
        columns = [f"{tag}_advice" for tag in adjusted] + self.acts
        columns += [f"{target.name}_expected" for target in model.targets]
        self.wire(settings.inputs, {column: column for column in columns})
        if settings.write and len({self.outputs.reaches(act) for act in self.acts}) > 1:
            raise InputError(
                f"the settings move together. Give each of {', '.join(self.acts)} an output that writes."
            )
        self.lay_out(columns)
        self._every = max(seconds(settings.every), site.plant.period)
        self._search: Future[Advice] | None = None
        self._asked = 0
        self._result: Result = UNCERTAIN, "the first advice is being worked out", {}

    def work(self, tick: int, time: int) -> Result:
        if self.sensor.status == BAD:
            self._search, self._asked = None, 0
            self._result = UNCERTAIN, "new advice is being worked out", {}
            return BAD, f"{self.sensor.name} is bad: {self.sensor.reason}", {}
        if not self._search and abs(time - self._asked) >= self._every * SECOND:
            self._asked, self._search = time, self._begin_search()
        if not self._search or not (self._search.done() or self.site.plant.replays):
            return self._result
        search, self._search = self._search, None
        self._result = status, reason, values = self._shown(advice := search.result())
        fresh = time - self._asked <= max(FRESH_SECONDS, 2 * self.site.plant.period) * SECOND
        allowed = self.given.write and all(map(_is_on, self.read)) and not self.outputs.problem
        if allowed and fresh and advice.changed and status == GOOD == self.sensor.status:
            moves = {act: values[f"{act.removesuffix('_setpoint')}_advice"] for act in self.acts}
            return status, reason, values | moves
        return self._result

    def _begin_search(self) -> Future[Advice]:
        run = self.sensor.active
        read = dict(zip(self.sensor.names, self.sensor.read, strict=True))
        fed = feeding([tag.name for tag in run.sensor.tags], read)
        present = {tag: read[name] for tag, name in fed.items()}
        tracker = run.copy()
        return self.site.background.submit(lambda: Search(run.sensor, self._aim).advise(present, tracker))

    def _shown(self, advice: Advice) -> Result:
        status, reason = STATUSES.index(advice.status), advice.reason
        if status == BAD:
            return status, reason, {}
        values = {f"{tag}_advice": float(value) for tag, value in advice.settings.items()}
        return (
            status,
            reason,
            values | {f"{name}_expected": float(value) for name, value in advice.expected.items()},
        )
