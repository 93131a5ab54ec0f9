"""Plain data, as JSON has it."""

import hashlib
import json
from typing import Any

Json = dict[str, Any]


def digest(value: Any) -> str:
    """Digests are stored, so this must never change."""
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()
