"""The results as a read-only OPC UA server, with each value's quality and time."""

import hmac
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.server import Server
from asyncua.ua.status_codes import StatusCodes

from softgauge.errors import InputError
from softgauge.live.links.link import Link
from softgauge.live.links.login import Login, key_file
from softgauge.live.links.opcua import application_uri, endpoint, event_loop
from softgauge.live.plant import Plant

NAMESPACE = "urn:softgauge"
QUALITIES = (StatusCodes.Good, StatusCodes.Uncertain, StatusCodes.Bad)
type Shown = Mapping[str, tuple[int, Mapping[str, float | str | None]]]  # for each job, its status and values


class OneUser:
    """Lets in the one named user, or else anyone without a name. Nobody may change the address space."""

    def __init__(self, name: str | None = None, password: str | None = None) -> None:
        self._expected = repr((name or "", password or "")).encode()

    def get_user(
        self, iserver: Any, username: str | None = None, password: str | None = None, certificate: Any = None
    ) -> User | None:
        given = repr((username or "", password or "")).encode()
        return User(role=UserRole.User) if hmac.compare_digest(given, self._expected) else None


async def new_server(url: str, user: str | None = None, password: str | None = None) -> Server:
    server = Server(user_manager=OneUser(user, password))
    await server.init()
    server.set_endpoint(url)
    server.set_server_name("softgauge")
    server.set_identity_tokens([ua.UserNameIdentityToken if user else ua.AnonymousIdentityToken])
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    return server


class Publisher(Link):
    class Settings(Login, kw_only=True):
        url: str = "opc.tcp://127.0.0.1:4841"

    def __init__(self, name: str, settings: Settings, plant: Plant) -> None:
        super().__init__(name, settings, plant)
        self.settings, self.address = settings, endpoint(settings.url)
        files = [settings.certificate, settings.key]
        self._password = settings.password(self.address[0], all(files))
        if any(files) != all(files) or bool(settings.user) != bool(self._password):
            raise InputError("certificate and key go together, and so do user and password_env.")
        self._files = [key_file(plant, file) for file in files if file]
        self._uri = application_uri(self._files[0]) if self._files else None
        self._newest: tuple[datetime, Shown] | None = None
        self._shown: object = None

    def show(self, time: datetime, shown: Shown) -> None:
        self._newest = time, shown
        self._wake.set()

    def connect(self) -> None:
        self._loop = event_loop()
        self._loop.start()
        self._loop.post(self._serve())

    def receive(self) -> None:
        self._wake.wait(0.1)
        if (newest := self._newest) and newest is not self._shown:
            self._shown = newest
            self._loop.post(self._update(*newest))

    def close(self) -> None:
        try:
            self._loop.post(self._server.stop())
        finally:
            self._loop.stop()

    async def _serve(self) -> None:
        self._server = server = await new_server(self.settings.url, self.settings.user, self._password)
        if self._files:
            await server.set_application_uri(self._uri or f"{NAMESPACE}:server")
            await server.load_certificate(self._files[0])
            await server.load_private_key(self._files[1])
            server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
        self._index = await server.register_namespace(NAMESPACE)
        self._nodes: dict[str, Any] = {}
        await server.start()

    async def _update(self, time: datetime, shown: Shown) -> None:
        for job, (status, values) in shown.items():
            for column, value in values.items():
                own = column in ("status", "reason", "heartbeat")
                quality = QUALITIES[0 if own else 2 if value is None else status]
                if (name := f"{job}.{column}") not in self._nodes:
                    await self._add(job, column, value)
                read = ua.DataValue(
                    ua.Variant.from_python(value), ua.StatusCode(ua.UInt32(quality)), time, time
                )
                await self._server.write_attribute_value(self._nodes[name].nodeid, read)

    async def _add(self, job: str, column: str, value: float | str | None) -> None:
        def names(identifier: str, name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
            return ua.NodeId(ua.String(identifier), ua.Int16(self._index)), ua.QualifiedName(
                name, self._index
            )

        if job not in self._nodes:
            self._nodes[job] = await self._server.nodes.objects.add_object_with_id(*names(job, job))
        name, first = f"{job}.{column}", ua.Variant.from_python(value)
        anything = ua.NodeId(ua.Int32(24)) if value is None else None  # BaseDataType
        self._nodes[name] = await self._nodes[job].add_variable_with_id(*names(name, column), first, anything)
