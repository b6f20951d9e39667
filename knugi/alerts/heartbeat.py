def ping_heartbeat() -> None:
    pass
