"""From a prepared corpus to tensors: epochs, their batches, and the shapes that those take."""
