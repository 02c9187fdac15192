"""The one training loop for PyTorch models, and the layers that they share."""
