"""The same examples every time, with no deadline and no stored state."""

from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("seeded"), max_examples=400, phases=[Phase.generate]
)
if settings.get_current_profile_name() != "thorough":
    settings.load_profile("seeded")
