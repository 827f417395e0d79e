"""The one way to run work over tracks: on worker processes or a cluster, surviving failures."""

from sparsetone.workers.outcomes import Outcome, Value, in_order
from sparsetone.workers.runner import Progress, Workers

__all__ = ["Outcome", "Progress", "Value", "Workers", "in_order"]
