"""`predict`: from files to results, with either kind of model."""
