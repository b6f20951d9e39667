"""The requests of runs that have a limit on them."""

from weakref import WeakValueDictionary

from knugi.models import Run
from knugi.net.budget import Budget


class RunBudgets:
    """The turns of one run, on whichever hosts, spend from one budget. It lasts for as long as one of them does."""

    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[int, Budget] = WeakValueDictionary()
        self._saved: dict[int, int] = {}

    def of(self, run: Run) -> Budget | None:
        if run.most_requests is None:
            return None
        budget = self._in_use.setdefault(run.pk, Budget(run.most_requests))
        budget.catch_up(run.most_requests, run.requests)
        return budget

    def save(self) -> None:
        """Call this in the transaction that records the turns' reports."""
        spent = {run: budget.spent for run, budget in self._in_use.items()}
        for run, requests in spent.items() - self._saved.items():
            Run.objects.filter(pk=run, requests__lt=requests).update(requests=requests)
        self._saved = spent
