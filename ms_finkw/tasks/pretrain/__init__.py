"""Pre-training a BERT, NEZHA or T5 on the text of a domain, in stages."""
