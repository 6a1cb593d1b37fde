"""Training the network for colour images. It needs the `nets` extra."""
