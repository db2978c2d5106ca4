"""The identity provider's public keys: cached, and refreshed off the event loop, one fetch at a time."""

import asyncio
import logging
import math
from time import monotonic

from jwt import PyJWK, PyJWKClient, PyJWKSet, PyJWTError

from domain.records.errors import Unavailable

logger = logging.getLogger(__name__)

REFRESH_AFTER_SECONDS = 300
TRUST_FOR_SECONDS = 3600
SECONDS_BETWEEN_FETCHES = 2
FETCH_TIMEOUT_SECONDS = 5


class SigningKeys:
    def __init__(self, url: str) -> None:
        self._client = PyJWKClient(
            url, cache_jwk_set=False, timeout=FETCH_TIMEOUT_SECONDS, headers={"User-Agent": "jazz"}
        )
        self._keys: list[PyJWK] = []
        self._fetched_at = -math.inf
        self._attempted_at = -math.inf
        self._refresh: asyncio.Task[bool] | None = None

    async def find(self, key_id: str | None, algorithm: str) -> PyJWK | None:
        """None means that the provider has no such key; Unavailable, that it could not be asked."""
        age = monotonic() - self._fetched_at
        key = self._cached(key_id, algorithm)
        if age < TRUST_FOR_SECONDS and (key or any(each.key_id == key_id for each in self._keys)):
            if age > REFRESH_AFTER_SECONDS:
                self._shared_refresh()
            return key
        # An unknown key waits for the next fetch, so a token signed just after a rotation is never refused.
        if not await asyncio.shield(self._shared_refresh()):
            raise Unavailable("The sign-in provider's keys could not be fetched. Try again in a moment.")
        return self._cached(key_id, algorithm)

    def _cached(self, key_id: str | None, algorithm: str) -> PyJWK | None:
        keys = [key for key in self._keys if key.algorithm_name == algorithm]
        if key_id is None and len(keys) == 1:
            return keys[0]
        return next((key for key in keys if key.key_id == key_id), None)

    def _shared_refresh(self) -> asyncio.Task[bool]:
        if self._refresh is None or self._refresh.done():
            self._refresh = asyncio.create_task(self._fetch())
        return self._refresh

    async def _fetch(self) -> bool:
        await asyncio.sleep(max(0, self._attempted_at + SECONDS_BETWEEN_FETCHES - monotonic()))
        try:
            key_set = _key_set(await asyncio.to_thread(self._client.fetch_data))
        except (PyJWTError, OSError, ValueError) as error:
            logger.warning("JAZZ_JWKS_URL gave no keys", extra={"cause": str(error)})
            return False
        finally:
            self._attempted_at = monotonic()
        self._keys = [key for key in key_set.keys if key.public_key_use in ("sig", None)]
        self._fetched_at = monotonic()
        return True


def _key_set(page: object) -> PyJWKSet:
    """An RSA key that names no algorithm is listed for PS256 too. PyJWT would use it only for RS256."""
    listed = page.get("keys") if isinstance(page, dict) else None
    keys = [key for key in listed if isinstance(key, dict)] if isinstance(listed, list) else []
    unnamed = [key for key in keys if key.get("kty") == "RSA" and "alg" not in key]
    return PyJWKSet([*keys, *(key | {"alg": "PS256"} for key in unnamed)])
