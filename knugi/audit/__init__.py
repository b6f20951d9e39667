"""Facts in, findings out; two sets of facts in, changes out. No Django and no network."""

from knugi.audit.records import Difference, Observation, Problem, Review
from knugi.audit.reviewing import review

__all__ = ["Difference", "Observation", "Problem", "Review", "review"]
