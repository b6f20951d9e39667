"""The line with which system cron starts Knugi, and keeping it in the crontab."""
