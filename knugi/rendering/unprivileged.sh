#!/bin/sh
# Playwright cannot start a program as another user, so root gives it this script in the browser's place.
exec "$BROWSER_PYTHON" -I -S -c '
import os, sys
os.setgroups([])
os.setgid(int(os.environ["BROWSER_GID"]))
os.setuid(int(os.environ["BROWSER_UID"]))
os.chdir(os.environ["HOME"])
os.execv(sys.argv[1], sys.argv[1:])
' "$BROWSER_PROGRAM" "$@"
