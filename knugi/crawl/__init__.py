"""Planning a pass, working the queue, and recording what comes back."""
