"""Where outputs are kept, on a disk or at a URL, and who may write there."""
