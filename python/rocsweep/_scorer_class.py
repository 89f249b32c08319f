"""The one part of `scorer` that needs scikit-learn at import."""

from collections.abc import Callable
from typing import Any

from sklearn.metrics._scorer import _Scorer


class Scorer(_Scorer):  # type: ignore[misc]
    """It shares the estimator's predictions with other scorers of ours, and with no others.

    In a search with several scorers, scikit-learn keeps the column that the first one asked for,
    and hands it to the rest whichever class they mean.
    """

    def _score(self, method_caller: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        def under_our_key(estimator: Any, method: str, *rest: Any, **named: Any) -> Any:
            # The method's name is the key, and in a tuple it names the same method.
            return method_caller(estimator, (method,), *rest, **named)

        return super()._score(under_our_key, *arguments, **options)
