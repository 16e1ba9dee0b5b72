"""The `[memory]` table."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from recif.core.model import AnyCase, Document, Texts


class MemorySettings(Document):
    recall: bool = Field(True, description="Whether sessions are told what earlier runs learned.")
    save: bool = Field(True, description="Whether a run files tickets.")
    recall_entries: NonNegativeInt = Field(6, description="The most entries that one session gets.")
    recall_tokens: NonNegativeInt = Field(600, description="The most tokens that those entries may take.")
    rules_tokens: NonNegativeInt = Field(800, description="The most tokens that standing rules may take.")
    index_tokens: NonNegativeInt = Field(
        4000, description="A planner sees an index of all memory if that fits in so many tokens."
    )
    embeddings: bool | str = Field(
        False, description="Also search by meaning: `true` for a multilingual model, or a model's name."
    )
    approve_team: Annotated[Literal["person", "verified"], AnyCase] = Field(
        "person", description="`verified` lets in team-wide memory that the curator verified."
    )
    on_conflict: Annotated[Literal["person", "verified", "keep"], AnyCase] = Field(
        "person",
        description="`verified` prefers a new claim that the curator verified; `keep`, the old entry.",
    )
    promote: Annotated[Literal["person", "gain"], AnyCase] = Field(
        "person", description="`gain` promotes a skill as soon as its trial and its review allow."
    )
    refresh: bool = Field(False, description="Re-examine stale and dated entries when a run ends.")
    refresh_days: PositiveFloat = Field(90, description="The age at which an entry or a source is dated.")
    sources: Texts = Field([], description="Addresses, paths or topics that a refresh looks into.")
    trials: bool = Field(False, description="Try a candidate skill on past tasks when a run ends.")
    trial_tasks: PositiveInt = Field(3, description="How many past tasks a trial replays.")
    loop_budget_usd: PositiveFloat = Field(7, description="Dollars for one refresh, or one whole trial.")
    loop_max_tokens: PositiveInt = Field(3_500_000, description="Tokens for the same.")
    loop_max_time: PositiveFloat = Field(4200, description="Seconds for the same.")
    candidate: str = Field("", description="A candidate skill for the run to use. Trials set this.")
