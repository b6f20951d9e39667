"""Running a user's SQL so that it can read the documented views and nothing else."""
