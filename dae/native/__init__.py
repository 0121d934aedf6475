"""Native code: compiling it, caching it, and deciding when it pays."""
