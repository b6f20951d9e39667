"""Incidents, stored as they happen, so that what is said of a past month no longer depends on the findings.

`recording` follows the findings' changes, `grouping` gives new findings an incident, `states` counts how each stands,
and `wording` tells that to a reader.
"""
