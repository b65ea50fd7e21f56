"""The PyTorch BERT that MindSpore is compared with. Needs the ``baseline`` extra."""
