"""Training the finder and the refiner. Only `losses` and `trainers` import torch."""
