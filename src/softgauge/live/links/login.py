"""Signing in to a peer. No message here may repeat what could be a password."""

import os
import re
from pathlib import Path

from softgauge.errors import InputError
from softgauge.files import existing
from softgauge.live.links.link import LinkSettings
from softgauge.live.plant import Plant

LOOPBACK = ("localhost", "127.0.0.1", "::1")
MOST_KEY_BYTES = 1_000_000
NO_PASSWORDS = (
    "keep passwords out of this file. Give user, and password_env with the name of an environment variable."
)


class Login(LinkSettings, kw_only=True):
    user: str | None = None
    password_env: str | None = None
    plain_password: bool = False
    certificate: str | None = None
    key: str | None = None

    def password(self, host: str, encrypted: bool) -> str | None:
        if self.password_env and not self.user:
            raise InputError("password_env needs a user.")
        if (password := secret(self.password_env)) and not (
            encrypted or self.plain_password or host in LOOPBACK
        ):
            raise InputError(
                "the password could cross the network unencrypted. "
                "Set up encryption, or say plain_password = true."
            )
        return password


def secret(variable: str | None) -> str | None:
    if not variable or variable in os.environ:
        return os.environ[variable] if variable else None
    if re.fullmatch(r"[A-Z]+(_[A-Z\d]+)+|[A-Z]+", variable):
        raise InputError(f"the environment variable {variable} is not set. Put the password in it.")
    # The password itself may have been typed in place of the name.
    raise InputError(
        "the environment variable that is named for the password is not set. "
        "Give its name here, such as DCS_PASSWORD, and put the password in it."
    )


def key_file(plant: Plant, name: str) -> Path:
    return existing(plant.file(name), MOST_KEY_BYTES)
