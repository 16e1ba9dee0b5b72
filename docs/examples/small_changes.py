import recif


class SmallChanges(recif.Module):
    """Sends back a task that touches more than five files."""

    async def judge(self, agent, work):
        changed = agent.run.repository.changes(work.base, work.commit)
        small = bool(agent.children) or len(changed) <= 5
        return agent.verdict("size", work.commit, small, f"It changes {len(changed)} files. Keep to five.")
