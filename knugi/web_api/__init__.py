"""The read API and share links. Only requests to the API import `urls`, and with it django-ninja."""
