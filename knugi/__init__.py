"""Knugi re-crawls a team's websites on schedule and says what broke."""

__version__ = "0.3.0"
