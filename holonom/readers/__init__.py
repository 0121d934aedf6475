"""Readers of other programs' files. Each robot format fills a `Draft`, which becomes the mechanism."""
