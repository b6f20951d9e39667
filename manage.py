#!/usr/bin/env python
from knugi.__main__ import main

if __name__ == "__main__":
    main()
