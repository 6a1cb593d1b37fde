"""Ray: starting or joining it, its workers, and batch jobs."""
