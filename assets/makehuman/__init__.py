"""The default body: MakeHuman's CC0 model."""
