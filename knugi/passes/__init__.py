"""The hourly pass: sharing out the cap, saying what was done, and noticing missed run days."""
