"""Ways into the plant. Each link works on a thread of its own, so a scan never waits for one."""

import re
from importlib import import_module

from softgauge.errors import InputError, check_choice, extra, suggestion
from softgauge.live.links.link import Link
from softgauge.live.links.login import NO_PASSWORDS
from softgauge.live.plant import Plant
from softgauge.tomlfile import shaped

KINDS = {
    "opcua": "opcua:OpcUa",
    "modbus": "modbus:Modbus",
    "mqtt": "mqtt:Mqtt",
    "serial": "serial_line:SerialLine",
    "csv": "csv_file:CsvFile",
}


class Links(dict[str, Link]):
    def __init__(self, plant: Plant) -> None:
        for name, table in plant.settings.links.items():
            where, settings = f"{plant.path}, [links.{name}]", dict(table)
            if "password" in settings or "@" in (host := str(settings.get("host", ""))):
                raise InputError(f"{where}: {NO_PASSWORDS}")
            if "/" in host or host.count(":") == 1:
                raise InputError(
                    f"{where}: host is only a name or an address. Give port = N on its own line."
                )
            kind = re.sub(r"[ _-]", "", str(settings.pop("kind", "")).lower())
            check_choice(f"{where}: kind", kind, KINDS)
            module, _, title = KINDS[kind].partition(":")
            with extra("live"):
                link = getattr(import_module(f"{__name__}.{module}"), title)
            shape = shaped(where, settings, link.Settings)
            try:
                self[name] = link(name, shape, plant)
            except InputError as error:
                raise InputError(f"{where}: {error}") from error

    def find(self, tag: str) -> tuple[Link, str]:
        """The link of `LINK:ADDRESS`, and the address."""
        name, _, address = (part.strip() for part in tag.partition(":"))
        if not address:
            raise InputError(f'"{tag}" must be LINK:ADDRESS, such as "dcs:ns=2;s=TI101".')
        if name not in self:
            raise InputError(f'"{tag}": there is no link "{name}". {suggestion(name, self)}')
        return self[name], address
