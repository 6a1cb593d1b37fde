"""Pictures of frames, predictions and scores."""
