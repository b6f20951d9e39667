"""An observation and a page's past in, problems and changes out. No Django and no network."""

from knugi.audit.memory import Memory
from knugi.audit.records import Difference, Observation, Past, Problem, Review, Site
from knugi.audit.reviewing import review

__all__ = ["Difference", "Memory", "Observation", "Past", "Problem", "Review", "Site", "review"]
