"""A sink in S3. The endpoint, region and credentials are those that the AWS tools find."""

import os
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from .._errors import LastpageError


class Bucket:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix.rstrip('/')}/" if prefix else ""
        config = Config(max_pool_connections=64, retries={"mode": "standard"})
        region = os.environ.get("AWS_REGION")
        try:
            self._s3: Any = botocore.session.Session().create_client("s3", region, config=config)
        except (BotoCoreError, ValueError) as error:
            raise self._failure("", error) from None

    def read(self, name: str) -> bytes | None:
        try:
            found = self._s3.get_object(Bucket=self._bucket, Key=self._prefix + name)
            return bytes(found["Body"].read())
        except (BotoCoreError, ClientError) as error:
            if _code(error) == "NoSuchKey":
                return None
            raise self._failure(name, error) from None

    def create(self, name: str, content: bytes) -> bool:
        key = self._prefix + name
        try:
            self._s3.put_object(Bucket=self._bucket, Key=key, Body=content, IfNoneMatch="*")
        except (BotoCoreError, ClientError) as error:
            if _code(error) == "PreconditionFailed":
                return False
            raise self._failure(name, error) from None
        return True

    def _failure(self, name: str, error: Exception) -> LastpageError:
        # The message goes into history, and a server's own words may repeat an access key.
        place = f"s3://{self._bucket}/{self._prefix}{name}"
        return LastpageError("store_failed", f"{place}: {_code(error) or error}.")


def _code(error: Exception) -> str | None:
    return error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
