"""Messages out: what is news, the outbox where it waits, and the channels that carry it."""
