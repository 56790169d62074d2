"""The names of the forecasting methods."""

from enum import StrEnum


class Method(StrEnum):
    DEFAULT = "adaptive"
    EMBEDDING = "embedding"
    GA_BP = "ga_bp"
    BP = "bp"
    NO_PREDICTION = "no_prediction"
    AUTOREGRESSION = "autoregression"
    SVR = "svr"
    LSTM = "lstm"
    CNN = "cnn"


METHOD_NAMES = {
    Method.DEFAULT: "Adaptive network",
    Method.EMBEDDING: "Embedding network",
    Method.GA_BP: "GA-BP",
    Method.BP: "BP",
    Method.NO_PREDICTION: "No prediction",
    Method.AUTOREGRESSION: "Linear autoregression",
    Method.SVR: "SVR",
    Method.LSTM: "Per-axis LSTM",
    Method.CNN: "CNN",
}
