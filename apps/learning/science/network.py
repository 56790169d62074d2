"""A trained three-layer network, run with numpy alone."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Network:
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_biases: np.ndarray
    rectified: bool
    """ReLU hidden units; otherwise tanh."""

    def preactivations(self, inputs: np.ndarray) -> np.ndarray:
        """Affine in the inputs, so their mean over rows is the pre-activation of the mean row."""
        return inputs @ self.hidden_weights + self.hidden_biases

    def outputs(self, preactivations: np.ndarray) -> np.ndarray:
        hidden = np.maximum(preactivations, 0) if self.rectified else np.tanh(preactivations)
        return hidden @ self.output_weights + self.output_biases

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.outputs(self.preactivations(inputs))
