"""Labels for texts, and for targets within them."""
