"""What every part needs: errors, progress, settings, the cache and atomic outputs."""
