"""Simulated breathing: a random person, breath by breath, as a random tracker would record them."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from apps.respiration.science.trace import Trace

FINE_HZ = 100
LEAD_IN_S = 12.0


def simulate(
    seed: int,
    seconds: float,
    rate_hz: float,
    axes: int,
    *,
    irregularity: float = 0.3,
    noise_mm: float = 0.04,
    coughs_s: Sequence[float] = (),
    talking_s: Sequence[tuple[float, float]] = (),
) -> Trace:
    """A trace on an even clock. Irregularity runs from 0 (a phantom) to 1; talking is given as (start, end)."""
    rng = np.random.default_rng(seed)
    fine_s, motion = body_motion(rng, seconds, axes, irregularity, coughs_s, talking_s)
    return _evenly_sampled(fine_s, motion, seconds, rate_hz, noise_mm, rng)


def simulate_pair(seed: int, seconds: float, rate_hz: float) -> tuple[Trace, Trace]:
    """A tumour in three axes, and the one-axis marker on the skin that moves with it."""
    rng = np.random.default_rng(seed)
    fine_s, motion = body_motion(rng, seconds, 4, 0.3)
    tumour = _evenly_sampled(fine_s, motion[:, :3], seconds, rate_hz, 0.08, rng)
    return tumour, _evenly_sampled(fine_s, motion[:, 3:] * 6 / np.ptp(motion[:, 3]), seconds, rate_hz, 0.03, rng)


def body_motion(
    rng: np.random.Generator,
    seconds: float,
    axes: int,
    irregularity: float,
    coughs_s: Sequence[float] = (),
    talking_s: Sequence[tuple[float, float]] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Times on a fine clock, and the true motion in mm; the first axis moves most."""
    time_s = np.arange(-LEAD_IN_S * FINE_HZ, (seconds + 2) * FINE_HZ) / FINE_HZ
    volume = _breaths(rng, time_s, irregularity)
    restless = np.zeros(len(time_s))
    for start_s, end_s in talking_s:
        talking = gaussian_filter1d(((time_s > start_s) & (time_s < end_s)).astype(float), 15)
        volume += talking * (_speech(rng, time_s) - volume)
        restless += talking * rng.uniform(0.02, 0.15)
    for start_s in coughs_s:
        for burst_s in start_s + 0.2 + np.cumsum([0, *rng.uniform(0.3, 0.55, rng.integers(1, 4))]):
            volume += rng.uniform(0.4, 0.9) * np.exp(-0.5 * np.square((time_s - burst_s) / rng.uniform(0.06, 0.1)))

    if irregularity > 0.6 and rng.random() < 0.3:
        jerks = rng.laplace(size=len(time_s)) * (rng.random(len(time_s)) < rng.uniform(0.1, 1) / FINE_HZ)
        volume += _lagged(gaussian_filter1d(jerks, rng.uniform(3, 8)), 0.8) * rng.uniform(2, 8)

    heart = _heartbeat(rng, time_s)
    tremor = _log_uniform(rng, 0.001, 0.02) * irregularity
    gains = rng.uniform(5, 16) * np.array([1, *rng.uniform(0.08, 0.6, axes - 1) * rng.choice([-1, 1], axes - 1)])
    columns = []
    for axis, gain in enumerate(gains):
        lag_s = rng.uniform(0.01, 0.25) if axis else 0.01
        hysteresis = _lagged(volume, lag_s) - volume
        shape = volume + rng.choice([-0.7, 1]) * hysteresis + rng.normal(0, 0.12) * np.square(volume.clip(-1, 1.5))
        own = irregularity * rng.uniform(0, 0.2) * _wander(rng, len(time_s), 25, 2)
        own += tremor * _wander(rng, len(time_s), 0.6, rng.uniform(0.03, 0.15))
        own += restless * _wander(rng, len(time_s), 1.5, rng.uniform(0.1, 0.4))
        own += volume * irregularity * rng.uniform(0, 0.12) * _wander(rng, len(time_s), 3, 0.7)
        own += heart * _log_uniform(rng, 0.002, 0.025) * min(4 * irregularity, 1)
        columns.append(gain * shape + np.sqrt(abs(gain) * gains[0]) * own)
    return time_s, np.stack(columns, axis=1)


def record(time_s: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> Trace:
    """Positions as a random tracker reports them: with noise that may be coloured or bursty, and rounding."""
    size = position.std(axis=0).max()
    noise = rng.normal(size=position.shape)
    if rng.random() < 0.5:
        noise = lfilter([1, rng.uniform(0, 0.8)], [1, -rng.uniform(0, 0.7)], noise, axis=0)
    if rng.random() < 0.5:
        bursts = gaussian_filter1d(rng.normal(size=len(time_s)), rng.uniform(3, 20))
        noise *= np.exp(rng.uniform(0.3, 0.9) * bursts / bursts.std())[:, None]
    position = position + noise / noise.std() * size * _log_uniform(rng, 0.002, 0.04)
    if rng.random() < 0.5:
        position = position + _vibration(rng, time_s)[:, None] * rng.normal(0, size, position.shape[1])
    if rng.random() < 0.3:
        step = size * _log_uniform(rng, 0.005, 0.06)
        position = np.round(position / step) * step
    if rng.random() < 0.2 and np.diff(time_s).min() > 0.02:
        time_s = np.round(time_s, 2)
    return Trace(time_s - time_s[0], position, np.ones(len(time_s), bool))


def resampled(time_s: np.ndarray, fine_s: np.ndarray, motion: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(time_s, fine_s, axis) for axis in motion.T], axis=1)


def _evenly_sampled(
    fine_s: np.ndarray, motion: np.ndarray, seconds: float, rate_hz: float, noise_mm: float, rng: np.random.Generator
) -> Trace:
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    position = resampled(time_s, fine_s, motion)
    return Trace(time_s, position + rng.normal(0, noise_mm, position.shape), np.ones(len(time_s), bool))


def _breaths(rng: np.random.Generator, time_s: np.ndarray, irregularity: float) -> np.ndarray:
    """Lung volume, about 0 to 1. Each breath varies about the person's habit, and partly follows the one before."""
    period_s = np.clip(rng.lognormal(np.log(3.9), 0.28), 1.8, 8)
    inhaling, pausing = rng.uniform(0.3, 0.5), rng.uniform(-0.15, 0.3)
    rise_skew, fall_skew = rng.uniform(0.75, 1.45), rng.uniform(0.55, 1.1)
    linear, relaxing, memory = rng.uniform(-0.1, 0.9), rng.uniform(0, 1), rng.uniform(0.2, 0.8)
    passive, rounding = rng.random() < 0.6, rng.uniform(0.02, 0.3)
    emptying = rng.uniform(1.2, 4.5)
    volume, state, level, start = np.zeros(len(time_s)), np.zeros(7), 0.0, 0
    while start < len(time_s):
        state = memory * state + np.sqrt(1 - memory**2) * irregularity * rng.standard_t(6, 7).clip(-4, 4)
        sigh = rng.uniform(1.4, 2.4) if rng.random() < 0.05 * irregularity else 1.0
        top = sigh * np.exp(0.25 * state[0])
        bottom = min(0.08 * state[1], top - 0.2)
        lengths_s = period_s * np.array(
            [
                inhaling * np.exp(0.12 * state[0] + 0.14 * state[2]) * np.sqrt(sigh),
                (1 - inhaling - max(pausing, 0)) * np.exp(0.1 * state[0] + 0.15 * state[3]) * np.sqrt(sigh),
                max(pausing + 0.12 * state[4], 0) + (rng.random() < 0.02 * irregularity) * rng.uniform(0.5, 3),
            ]
        )
        rise, fall, pause = (np.linspace(0, 1, int(length * FINE_HZ), endpoint=False) for length in lengths_s)
        rise, fall = rise ** (rise_skew * np.exp(0.15 * state[5])), fall ** (fall_skew * np.exp(0.15 * state[6]))
        rising = max(linear, 0) * rise + (1 - max(linear, 0)) * np.square(np.sin(np.pi / 2 * rise))
        falling = np.square(np.cos(np.pi / 2 * fall)) ** (1 + relaxing)
        if passive:
            # The muscles let go, and the lung empties ever more slowly until the next breath cuts it short.
            fall, pause = np.linspace(0, 1, len(fall) + len(pause), endpoint=False), pause[:0]
            release = rounding * np.exp(0.3 * state[6])
            decay = emptying * np.exp(0.1 * state[6] + 0.15 * state[4]) * len(fall) / (lengths_s[1] * FINE_HZ) ** 0.5
            emptied = (np.hypot(fall, release) - release) * decay / np.sqrt(len(fall))
            falling = (np.exp(-emptied) - np.exp(-emptied[-1])) / (1 - np.exp(-emptied[-1]))
        breath = np.concatenate([level + (top - level) * rising, bottom + (top - bottom) * falling, bottom + 0 * pause])
        volume[start : start + len(breath)] = breath[: len(time_s) - start]
        start, level = start + len(breath), bottom
    volume = _lagged(gaussian_filter1d(volume, rng.uniform(2, 10)), _log_uniform(rng, 0.02, 0.2))
    return volume * (1 + irregularity * rng.uniform(0, 0.06) * _wander(rng, len(time_s), 0.8, 0.15))


def _speech(rng: np.random.Generator, time_s: np.ndarray) -> np.ndarray:
    """Quick breaths in, then slow and jerky breaths out."""
    phrases = int(np.ptp(time_s)) + 2
    lengths_s = np.stack([rng.uniform(0.3, 0.6, phrases), rng.uniform(0.8, 3.5, phrases)], axis=1)
    levels = np.stack([rng.uniform(0.6, 1.3, phrases), rng.uniform(-0.3, 0.3, phrases)], axis=1)
    phrasing = gaussian_filter1d(np.interp(time_s, time_s[0] + np.cumsum(lengths_s), levels.ravel()), 6)
    return phrasing + rng.uniform(0.03, 0.09) * _wander(
        rng, len(time_s), rng.uniform(0.15, 0.6), rng.uniform(0.04, 0.12)
    )


def _heartbeat(rng: np.random.Generator, time_s: np.ndarray) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(rng.uniform(0.9, 1.6) * (1 + 0.04 * _wander(rng, len(time_s), 3, 0.5))) / FINE_HZ
    harmonics = np.arange(1, 7)
    strengths = rng.uniform(0.1, 1, 6) / harmonics ** rng.uniform(0.5, 1.5)
    return np.sin(phase[:, None] * harmonics + rng.uniform(0, 2 * np.pi, 6)) @ strengths


def _vibration(rng: np.random.Generator, time_s: np.ndarray) -> np.ndarray:
    """A marker block that rings now and then, as when the couch moves."""
    ringing = np.zeros(len(time_s))
    for middle_s in rng.uniform(time_s[0], time_s[-1], rng.poisson(np.ptp(time_s) / 10)):
        envelope = _log_uniform(rng, 0.02, 0.12) * np.exp(-np.square((time_s - middle_s) / rng.uniform(0.2, 0.9)))
        phase = 2 * np.pi * rng.uniform(4, 13) * time_s + np.cumsum(rng.normal(0, 0.3, len(time_s)))
        ringing += envelope * np.sin(phase)
    return ringing


def _wander(rng: np.random.Generator, count: int, memory_s: float, smoothing_s: float) -> np.ndarray:
    noise = _lagged(_lagged(rng.normal(size=count), memory_s), smoothing_s)
    return noise / noise.std()


def _lagged(signal: np.ndarray, time_constant_s: float) -> np.ndarray:
    kept = np.exp(-1 / (FINE_HZ * time_constant_s))
    return lfilter([1 - kept], [1, -kept], signal)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
