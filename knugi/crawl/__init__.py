"""Starting a run, working its queue, and recording what comes back."""
