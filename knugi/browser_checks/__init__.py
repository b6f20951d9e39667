"""The browser check: pages opened in Chromium as a visitor would, and compared with their last sound visit."""
