"""Datasets: Parquet shards of rendered frames, and their manifest."""
