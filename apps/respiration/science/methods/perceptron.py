"""A two-layer perceptron with a linear skip, trained in numpy so that a live stream can learn without torch."""

import numpy as np

from apps.respiration.science.methods.base import Arrays

LAYERS = ("first", "first_bias", "second", "second_bias", "output", "skip")
SMOOTHING = np.float32(0.005)
"""The absolute loss turns quadratic below this error."""
ABOVE_DENORMALS = np.float32(1e-15)


def random_layers(inputs: int, hidden: tuple[int, int], outputs: int, rng: np.random.Generator) -> Arrays:
    first, second = hidden
    return {
        "first": rng.normal(0, inputs**-0.5, (inputs, first)),
        "first_bias": np.zeros(first),
        "second": rng.normal(0, first**-0.5, (first, second)),
        "second_bias": np.zeros(second),
        "output": rng.normal(0, 0.1 * second**-0.5, (second, outputs)),
        "skip": np.zeros((inputs, outputs)),
    }


class Perceptron:
    def __init__(self, arrays: Arrays) -> None:
        self._shapes = [arrays[name].shape for name in LAYERS]
        self.weights = np.concatenate([arrays[name].ravel() for name in LAYERS]).astype(np.float32)
        self.layers = self.split(self.weights)

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of a vector that is laid out like the weights."""
        parts = np.split(flat, np.cumsum([np.prod(shape) for shape in self._shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: layer.copy() for name, layer in zip(LAYERS, self.layers, strict=True)}

    def activations(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first, first_bias, second, second_bias, output, skip = self.layers
        lower = np.maximum(inputs @ first + first_bias, 0)
        upper = np.maximum(lower @ second + second_bias, 0)
        return lower, upper, upper @ output + inputs @ skip

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.activations(inputs)[-1]


class Trainer:
    def __init__(self, network: Perceptron) -> None:
        self._network = network
        self._gradient, self._momentum, self._power = np.zeros((3, len(network.weights)), np.float32)
        self._layer_gradients = network.split(self._gradient)
        self._steps = 0

    def gradient(self, inputs: np.ndarray, targets: np.ndarray, importance: np.ndarray) -> np.ndarray:
        """Of the summed absolute error, each term weighted by its importance."""
        _, _, second, _, output, _ = self._network.layers
        lower, upper, outputs = self._network.activations(inputs)
        at_output = np.clip((outputs - targets) / SMOOTHING, -1, 1) * importance
        at_upper = (at_output @ output.T) * (upper > 0)
        at_lower = (at_upper @ second.T) * (lower > 0)
        of_first, of_first_bias, of_second, of_second_bias, of_output, of_skip = self._layer_gradients
        np.matmul(inputs.T, at_lower, out=of_first)
        np.matmul(lower.T, at_upper, out=of_second)
        np.matmul(upper.T, at_output, out=of_output)
        np.matmul(inputs.T, at_output, out=of_skip)
        at_lower.sum(axis=0, out=of_first_bias)
        at_upper.sum(axis=0, out=of_second_bias)
        return self._gradient

    def descend(self, inputs: np.ndarray, targets: np.ndarray, importance: np.ndarray, rate: float) -> None:
        """One step of Adam, in place: allocating would cost more than the arithmetic."""
        scratch = self.gradient(inputs, targets, importance)
        scratch += ABOVE_DENORMALS
        self._steps += 1
        self._momentum *= 0.9
        self._momentum += scratch
        self._power *= 0.995
        self._power += np.square(scratch, out=scratch)
        np.sqrt(self._power, out=scratch)
        scratch += 1e-3
        np.divide(self._momentum, scratch, out=scratch)
        scratch *= rate * 0.1 * ((1 - 0.995**self._steps) / 0.005) ** 0.5
        self._network.weights -= scratch
