"""The `[memory]` table."""

from recif.core.model import Document


class MemorySettings(Document):
    pass
