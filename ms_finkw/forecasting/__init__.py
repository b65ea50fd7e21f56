"""From prices and search volumes to tested forecasts."""
