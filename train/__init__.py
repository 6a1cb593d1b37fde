"""Making a model: pixel sampling, split search, the distributed trainer and tuning."""
