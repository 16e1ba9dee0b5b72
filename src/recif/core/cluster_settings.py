"""The `[cluster]` table."""

from pydantic import Field

from recif.core.model import Document


class ClusterSettings(Document):
    temporal: str = Field("", description="HOST:PORT of a Temporal server. Empty for this machine alone.")
    remote: str = Field("", description="The git URL through which commits travel.")
