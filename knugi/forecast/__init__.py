"""The coming month: which products finish under the cap, and what would help the others."""
