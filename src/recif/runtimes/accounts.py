"""Words the answer to "who pays?" the same way for every runtime."""

from __future__ import annotations

import re

from recif.core.session import Runtime
from recif.runtimes.adapter import Account


def key_in(variable: str) -> str:
    return f"the API key in {variable}"


def at(payer: str, url: str) -> str:
    """Adds the gateway's host. The rest of its address may hold a secret."""
    host = re.sub(r"^\w+://(?:[^/]*@)?|[/?#].*", "", url)
    return f"{payer}, at {host}" if host else payer


def choose_account(runtime: Runtime, *, key: str, subscription: str, how_to_log_in: str) -> Account:
    """Who pays on a CLI where a key wins over a subscription, unless the runtime's `login` says otherwise."""
    if runtime.login != "auto":
        payer = key if runtime.login == "key" else subscription
        problem = (
            f'The runtime has login = "{runtime.login}", and no {runtime.login} was found. {how_to_log_in}'
        )
        return Account(payer) if payer else Account(problem=problem)
    if key and subscription and not runtime.api_key_env:
        fix = 'Choose with the runtime\'s login = "subscription" or login = "key".'
        return Account(key, f"Sessions are billed to {key}, not to {subscription}. {fix}")
    if payer := key or subscription:
        return Account(payer)
    return Account(problem=f"No login was found. {how_to_log_in}")
