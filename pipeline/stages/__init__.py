"""The stages of a run. Each reuses its output if that was made from the same inputs."""
