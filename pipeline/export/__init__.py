"""Writing a dataset in another ecosystem's format."""
