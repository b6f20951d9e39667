def send_alerts() -> None:
    pass
