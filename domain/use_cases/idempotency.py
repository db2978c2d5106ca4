"""Safe retries: the same key with the same input gives the first call's result."""

import hmac
import json
from dataclasses import fields
from datetime import timedelta
from hashlib import sha256
from typing import Any

from domain.ports import Transaction
from domain.ports.replies import KeyUse
from domain.records.errors import ErrorCode, JazzError
from domain.records.text import not_blank

MAX_KEY_LENGTH = 200
KEY_LIFETIME = timedelta(hours=24)
KEY_FIELD = ["idempotency_key"]

# Stored fingerprints list these fields' values in this order, so this table never changes. Any other field
# counts by name, and only where it is not at its default: adding one leaves earlier keys valid.
_LISTED_FIELDS = {
    "NewConversation": ("title", "project_id", "scope", "turns"),
    "NewProject": ("name", "description", "shared"),
    "Question": ("text", "conversation_id", "project_id"),
    "Regeneration": ("message_id",),
    "Scope": ("kind", "label", "subject_id", "draft_key", "return_url"),
    "Turn": ("role", "text", "applied", "host_request_id", "truncated"),
}


class Idempotency:
    """One call's use of a key. Without a key it remembers nothing."""

    def __init__(self, tx: Transaction, key: str | None, *request: object) -> None:
        self._tx = tx
        self.digest: str | None = None
        if key is not None:
            secret = not_blank(key, "An idempotency key", MAX_KEY_LENGTH, KEY_FIELD).encode()
            self.digest = sha256(secret).hexdigest()
            # The fingerprint outlives a deleted question. An HMAC keeps anyone from guessing it from that.
            content = json.dumps(request, default=_contents).encode()
            self._fingerprint = hmac.new(secret, content, sha256).hexdigest()

    def earlier_result(self) -> list[str] | None:
        use = self._tx.keys.get(self.digest) if self.digest else None
        if use is None or use.created_at <= self._tx.now - KEY_LIFETIME:
            return None
        if use.fingerprint != self._fingerprint:
            message = "This idempotency key was already used for a different request. Use a new key."
            raise JazzError(ErrorCode.IDEMPOTENCY_CONFLICT, message, field=KEY_FIELD)
        return list(use.result)

    def remember(self, *result: str) -> None:
        if self.digest:
            self._tx.keys.save(self.digest, KeyUse(self._fingerprint, result, self._tx.now))


def is_first_use(tx: Transaction, key: str) -> bool:
    """True for only one of the caller's transactions that give this key."""
    use = Idempotency(tx, key)
    if use.earlier_result():
        return False
    use.remember("used")
    return True


def _contents(record: Any) -> list[object]:
    listed = _LISTED_FIELDS.get(type(record).__name__, ())
    named = {
        field.name: getattr(record, field.name)
        for field in sorted(fields(record), key=lambda field: field.name)
        if field.name not in listed and getattr(record, field.name) != field.default
    }
    return [*(getattr(record, name) for name in listed), *([named] if named else [])]
