"""One PyTorch module per model, with the inputs and outputs of its slot."""
