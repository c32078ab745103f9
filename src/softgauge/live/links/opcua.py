"""An OPC UA client. It reads whole data values in batches, and writes bare values in the node's own type."""

import logging
import struct
from contextlib import suppress
from datetime import datetime
from itertools import batched
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies
from asyncua.sync import ThreadLoop
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.uaerrors._base import UaError
from cryptography import x509

from softgauge.errors import InputError
from softgauge.live.links.link import HEARTBEATS, NO_NAN, Link
from softgauge.live.links.login import NO_PASSWORDS, Login, key_file, secret
from softgauge.live.links.opcua_values import REAL, SMALL_COUNTS, in_type, numeric_type, quality_problem
from softgauge.live.plant import Plant

logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)  # the link says what is wrong, once
MOST_NODES = 2500  # in one request, whatever the server allows
WRITABLE = 2  # its bit in a node's access level


class OpcUa(Link):
    class Settings(Login, kw_only=True):
        url: str
        key_password_env: str | None = None
        server_certificate: str | None = None
        security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = "Basic256Sha256"

    polled, patience = True, 1.0

    def __init__(self, name: str, settings: Settings, plant: Plant) -> None:
        super().__init__(name, settings, plant)
        self.settings, self._key_password = settings, secret(settings.key_password_env)
        files = [settings.certificate, settings.key, settings.server_certificate]
        if any(files) and not all(files):
            raise InputError("an encrypted link needs certificate, key and server_certificate, all three.")
        self._files = [key_file(plant, file) for file in files if file]
        self._uri = application_uri(self._files[0]) if self._files else None
        self._password = settings.password(endpoint(settings.url)[0], all(files))
        self._types: dict[str, ua.VariantType] = {}
        self._meant: dict[int, str] = {}  # the namespace that each index stood for when it first worked

    def check_address(self, address: str, writing: bool) -> None:
        try:
            _as_written(address).to_binary()  # an index that is too large would fail every request
        except (UaError, ValueError, struct.error) as error:
            raise InputError(
                f'"{address}" is not a node, such as ns=2;s=TI101 or nsu=URI;s=TI101.'
            ) from error

    def holds_nan(self, address: str) -> bool:
        return self._types.get(address, ua.VariantType.Double) in REAL

    def counts(self, address: str) -> int:
        kind = self._types.get(address, ua.VariantType.Double)
        return SMALL_COUNTS.get(kind, HEARTBEATS)

    def connect(self) -> None:
        self._loop = event_loop()
        self._loop.start()
        self._loop.post(self._connect())

    def receive(self) -> None:
        self._loop.post(self._receive())

    def send(self, values: dict[str, float]) -> None:
        self._loop.post(self._send(values))

    def close(self) -> None:
        try:
            self._loop.post(self._client.disconnect())
        finally:
            self._loop.stop()

    async def _connect(self) -> None:
        self._client = client = Client(self.settings.url, self.timeout, watchdog_intervall=10)
        client.name, client.session_timeout = "softgauge", 60_000  # a lost session must not hold a licence
        if self._files:
            own, key, server = self._files
            client.application_uri = self._uri or client.application_uri
            policy = getattr(security_policies, f"SecurityPolicy{self.settings.security}")
            await client.set_security(policy, own, key, self._key_password, server)
        if self.settings.user:
            client.set_user(self.settings.user)
            client.set_password(self._password or "")
        await client.connect()
        self._most = MOST_NODES
        limits = "Server_ServerCapabilities_OperationLimits_MaxNodesPer"
        for kind in ("Read", "Write"):
            (limit,) = await self._read([ua.NodeId(getattr(ObjectIds, limits + kind))])
            self._most = min(self._most, limit.to_python() or MOST_NODES)
        await self._resolve()

    async def _resolve(self) -> None:
        self._namespaces = await self._client.get_namespace_array()
        self._nodes = {address: self._node(address) for address in [*self.cells, *self.outputs]}
        self._reads = _asking([self._nodes[address] for address in self.cells])
        self._unproven = {
            address: index
            for address in self._nodes
            if address.startswith("ns=")
            and (index := _as_written(address).NamespaceIndex) not in self._meant
            and index < len(self._namespaces)
        }
        self._types = {}
        await self._look_at_outputs(list(self.outputs))

    def _node(self, address: str) -> ua.NodeId:
        """An index is followed to its namespace's new place. A null node stands for one that is gone."""
        named, node = address.partition(";")[0], _as_written(address)
        uri = named[4:] if address.startswith("nsu=") else self._meant.get(node.NamespaceIndex)
        if uri is None:
            return node
        if uri not in self._namespaces:
            return ua.NodeId()
        return ua.NodeId(node.Identifier, ua.Int16(self._namespaces.index(uri)))

    async def _look_at_outputs(self, addresses: list[str]) -> None:
        nodes = [self._nodes[address] for address in addresses]
        values, types, levels = [
            await self._read(nodes, attribute)
            for attribute in (
                AttributeIds.Value,
                AttributeIds.DataType,
                AttributeIds.UserAccessLevel,
            )
        ]
        for address, value, declared, level in zip(addresses, values, types, levels, strict=True):
            if (kind := numeric_type(declared, value)) is None:
                self.outputs[address] = quality_problem(level) or "it holds no number"
            elif not (level.to_python() or 0) & WRITABLE:
                self.outputs[address] = quality_problem(level) or "it is read-only"
            elif address in self.alone and kind not in REAL:
                self.outputs[address] = NO_NAN
            else:
                self._types[address], self.outputs[address] = kind, ""

    async def _receive(self) -> None:
        if await self._client.get_namespace_array() != self._namespaces:  # which also proves that it lives
            await self._resolve()
        for cell, read in zip(self.cells.values(), await self._ask(self._reads), strict=True):
            if problem := quality_problem(read):
                cell.problem = problem
                continue
            value, stamp = read.to_python(), read.SourceTimestamp
            cell.put(
                value.isoformat() if isinstance(value, datetime) else value,
                stamp.timestamp() if stamp else None,
            )
        if self._unproven:
            self._learn_namespaces()

    def _learn_namespaces(self) -> None:
        for address, index in self._unproven.items():
            if address in self._types or (address in self.cells and not self.cells[address].problem):
                self._meant[index] = self._namespaces[index]
        self._unproven = {each: index for each, index in self._unproven.items() if index not in self._meant}

    async def _send(self, values: dict[str, float]) -> None:
        if unknown := [address for address in values if address not in self._types]:
            await self._look_at_outputs(unknown)
        writes = {}
        for address, value in values.items():
            if kind := self._types.get(address):
                if (typed := in_type(value, kind)) is None:
                    self.outputs[address] = f"{value:g} does not fit its type, {kind.name}"
                    continue
                bare = ua.DataValue(ua.Variant(typed, kind), StatusCode=None)
                writes[address] = ua.WriteValue(self._nodes[address], AttributeIds.Value, Value=bare)
        for batch in batched(writes, self._most, strict=False):
            results = await self._client.uaclient.write(ua.WriteParameters([writes[each] for each in batch]))
            for address, result in zip(batch, results, strict=True):
                self.outputs[address] = "" if result.is_good() else result.name
                if not result.is_good():
                    del self._types[address]

    async def _read(self, nodes: list[ua.NodeId], attribute: int = AttributeIds.Value) -> list[ua.DataValue]:
        return await self._ask(_asking(nodes, attribute))

    async def _ask(self, reads: list[ua.ReadValueId]) -> list[ua.DataValue]:
        results = []
        for batch in batched(reads, self._most, strict=False):
            results += await self._client.uaclient.read(ua.ReadParameters(NodesToRead=list(batch)))
        return results


def event_loop() -> ThreadLoop:
    """It keeps the session alive between requests, and cannot keep the process alive."""
    loop = ThreadLoop(timeout=None)
    loop.daemon = True
    return loop


def endpoint(url: str) -> tuple[str, int]:
    if "@" in url:
        raise InputError(NO_PASSWORDS)
    with suppress(ValueError):
        if (parts := urlsplit(url)).scheme == "opc.tcp" and parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise InputError(f'url must be like "opc.tcp://HOST:4840", and is "{url}".')


def application_uri(certificate: Path) -> str | None:
    """Peers refuse an application that calls itself something other than its certificate does."""
    content = certificate.read_bytes()
    load = x509.load_pem_x509_certificate if b"-----BEGIN" in content else x509.load_der_x509_certificate
    try:
        names = load(content).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, x509.ExtensionNotFound) as error:
        raise InputError(
            f"{certificate} is not a PEM or DER certificate with a subjectAltName, which OPC UA needs."
        ) from error
    return next(iter(names.get_values_for_type(x509.UniformResourceIdentifier)), None)


def _as_written(address: str) -> ua.NodeId:
    """Without a namespace that is given by name."""
    return ua.NodeId.from_string(address.partition(";")[2] if address.startswith("nsu=") else address)


def _asking(nodes: list[ua.NodeId], attribute: int = AttributeIds.Value) -> list[ua.ReadValueId]:
    return [ua.ReadValueId(node, attribute) for node in nodes]
