"""Short texts that are equal when what they stand for is."""

import hashlib
import json
from typing import Any


def digest(*content: Any) -> str:
    """Of bytes, or of values that JSON can hold."""
    data = content[0] if isinstance(content[0], bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:32]
