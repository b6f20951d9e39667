"""Working on a cause: who has it, its notes and its ticket, and checking whether it is fixed.

Each function takes findings, as `accept` does, and acts on their causes.
"""
