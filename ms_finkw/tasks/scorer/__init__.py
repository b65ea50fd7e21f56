"""Teaching an encoder which words are keywords."""
