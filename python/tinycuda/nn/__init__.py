"""Neural networks, as functions with the signatures of torch.nn.functional."""
