"""Who is calling: bearer tokens, checked and issued."""

import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

import jwt
from starlette.requests import HTTPConnection

from domain.records.callers import Caller
from jazz.settings import Settings
from jazz.web.errors import Json
from jazz.web.sign_in.claims import TokenRefused, caller_of, claims_for, find_claim
from jazz.web.sign_in.jwks import SigningKeys

Authenticate = Callable[[HTTPConnection], Awaitable[Caller]]

logger = logging.getLogger(__name__)

_SECRET_ALGORITHM = "HS256"
_PUBLIC_KEY_ALGORITHMS = ("RS256", "PS256", "ES256", "ES384", "EdDSA")
_INVALID = "The token is not valid."
_CLOCK_SKEW_SECONDS = 5
_REMEMBERED_TOKENS = 1024
_LONGEST_STREAM_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Session:
    caller: Caller
    expires_at: float = math.inf

    def seconds_left(self) -> float:
        return min(self.expires_at - time.time(), _LONGEST_STREAM_SECONDS)


# Takes the value of an Authorization header. Raises Unauthenticated or Unavailable.
SignIn = Callable[[object], Awaitable[Session]]


class TokenSignIn:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keys = SigningKeys(settings.jwks_url) if settings.jwks_url else None
        self._expects_scopes = "jwt_scope_claim" in settings.model_fields_set
        # A front end sends one token again and again. Its key is still looked up, and its expiry checked.
        self._session_once = lru_cache(_REMEMBERED_TOKENS)(self._session)

    async def __call__(self, authorization: object) -> Session:
        words = authorization.split() if isinstance(authorization, str) else []
        if len(words) != 2 or words[0].lower() != "bearer" or not words[1].isascii():
            raise TokenRefused("Sign in: send a token as `Authorization: Bearer <token>`.")
        token = words[1]
        try:
            header = _parse_header(token.partition(".")[0])
            algorithm = str(header.get("alg"))
            session = self._session_once(token, await self._key(algorithm, header.get("kid")), algorithm)
            if session.expires_at <= time.time():  # With no leeway, and also for a token that is remembered.
                raise jwt.ExpiredSignatureError
        except jwt.ExpiredSignatureError:
            raise TokenRefused("The token has expired.") from None
        except jwt.ImmatureSignatureError:
            raise TokenRefused("The token is not valid yet.", "Check this machine's clock.") from None
        except jwt.MissingRequiredClaimError as error:
            raise TokenRefused(f"The token has no `{error.claim}` claim.") from None
        except jwt.InvalidSignatureError:
            raise TokenRefused(
                _INVALID, "Its signature was made with another key, or it was altered."
            ) from None
        except (jwt.PyJWTError, OverflowError, TypeError) as error:
            raise TokenRefused(_INVALID, f"It is not a well-formed JWT: {error}.") from None
        return session

    async def _key(self, algorithm: str, key_id: str | None) -> str | jwt.PyJWK:
        """Each algorithm has its own source of keys, so a public key can never be used as a shared secret."""
        key: str | jwt.PyJWK | None = None
        if algorithm == _SECRET_ALGORITHM:
            key, hint = self._settings.jwt_secret, "That needs JAZZ_JWT_SECRET."
        elif algorithm not in _PUBLIC_KEY_ALGORITHMS:
            hint = f"Jazz accepts {_SECRET_ALGORITHM}, {', '.join(_PUBLIC_KEY_ALGORITHMS)}."
        elif self._keys:
            key = await self._keys.find(key_id, algorithm)
            hint = f"JAZZ_JWKS_URL has no such key with the id {key_id!r}."
        else:
            hint = "That needs JAZZ_JWKS_URL."
        if key is None:
            message = "The token is not signed with a key that this server accepts."
            raise TokenRefused(message, f"Its algorithm is {algorithm}. {hint}")
        return key

    def _session(self, token: str, key: str | jwt.PyJWK, algorithm: str) -> Session:
        claims = jwt.decode(
            token,
            key,
            algorithms=[algorithm],
            leeway=_CLOCK_SKEW_SECONDS,
            options={
                "require": ["exp"],
                "verify_aud": False,  # `caller_of` checks it and the issuer.
                "verify_sub": False,  # Hosts often use a numeric user id.
                "verify_iat": False,  # The issuer's clock may be a moment ahead.
            },
        )
        session = Session(caller_of(claims, self._settings), float(claims["exp"]))
        if self._expects_scopes and find_claim(claims, self._settings.jwt_scope_claim) is None:
            self._expects_scopes = False  # So that the warning is logged only once.
            logger.warning("A token lacks JAZZ_JWT_SCOPE_CLAIM, so it has only the default permissions")
        return session


def issue_token(
    settings: Settings, workspace: str, person: str, scopes: Iterable[str], lifetime: timedelta
) -> str:
    if settings.jwt_secret is None:
        raise ValueError("JAZZ_JWT_SECRET is needed to sign a token.")
    expiry = {"exp": math.ceil(time.time() + lifetime.total_seconds())}
    claims = claims_for(workspace, person, scopes, settings) | expiry
    return jwt.encode(claims, settings.jwt_secret, algorithm=_SECRET_ALGORITHM)


@lru_cache(maxsize=16)
def _parse_header(segment: str) -> Json:
    """All of one key's tokens have the same header. The rest of a token is checked when it is decoded."""
    return jwt.get_unverified_header(f"{segment}..")
