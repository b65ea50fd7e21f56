"""From seeds and text to ranked keywords."""
