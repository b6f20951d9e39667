"""Calendars and arithmetic. Pure: the time is always an argument."""
