"""Running work over tracks, in worker processes or on a cluster, and surviving failures."""

from sparsetone.workers.outcomes import Outcome, Value, in_order
from sparsetone.workers.runner import Progress, Workers

__all__ = ["Outcome", "Progress", "Value", "Workers", "in_order"]
