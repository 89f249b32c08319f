"""Who reads a bucket, and where it is. The lister must settle both as polars' scans do."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from rocsweep._sources._polars import pl
from rocsweep._sources.faults import first_line

_ALIASES = {"s3a": "s3", "azure": "az", "adl": "az"}
_CLOUDS = {"s3": "s3", "gs": "gs", "az": "az", "abfs": "az", "abfss": "az"}
# This maps polars' names to obstore's.
_FIELDS = {
    "aws_access_key_id": "access_key_id",
    "aws_secret_access_key": "secret_access_key",
    "aws_session_token": "token",
    "bearer_token": "token",
    "account_key": "access_key",
}


def canonical(url: str) -> str:
    scheme, separator, rest = url.partition("://")
    return _ALIASES.get(scheme, scheme) + separator + rest


def cloud_of(url: str) -> str | None:
    return _CLOUDS.get(canonical(url).partition("://")[0])


def s3_settings() -> dict[str, str]:
    """The region and the endpoint, from the environment and boto3's profile."""
    profile: dict[str, str] = {}
    with suppress(ModuleNotFoundError):
        import botocore.exceptions
        import botocore.session

        try:
            profile = botocore.session.Session().get_scoped_config()
        except botocore.exceptions.BotoCoreError as error:
            raise OSError(f"The AWS profile cannot be used: {first_line(error)}") from None
    endpoint = profile.get("endpoint_url") or _variable(
        "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"
    )
    region = _variable("AWS_REGION", "AWS_DEFAULT_REGION") or profile.get("region") or "us-east-1"
    return {"region": region} | ({"endpoint": endpoint} if endpoint else {})


def provider(cloud: str) -> Callable[[], dict[str, Any]] | None:
    """The cloud's own library signs in where it is installed. None leaves it to the environment."""
    kinds = {
        "s3": pl.CredentialProviderAWS,
        "gs": pl.CredentialProviderGCP,
        "az": pl.CredentialProviderAzure,
    }
    try:
        source = kinds[cloud]()
        source()
    except ImportError, pl.CredentialProviderAWS.EmptyCredentialError:
        return None
    except Exception as error:  # Each cloud's library has errors of its own.
        raise OSError(f"Cannot sign in to {cloud}://: {first_line(error)}") from error

    def fetch() -> dict[str, Any]:
        fields, expiry = source()
        ends = None if expiry is None else datetime.fromtimestamp(expiry, UTC)
        named = {_FIELDS[name]: value for name, value in fields.items()}
        return {"token": None, **named, "expires_at": ends}

    return fetch


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.getenv, names)), None)
