// Pointing throughput as ISO 9241-9 defines it, using the effective target width of the clicks.

// The width that contains 96% of a normal distribution, in standard deviations.
const EFFECTIVE_WIDTH_FACTOR = 4.133;
const MIN_TRIAL_COUNT = 3;

export const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Returns bit/s, or null if it is not defined yet. Each trial has `from`, `target`, `click` and `durationS`. */
export function computeThroughput(trials) {
  if (trials.length < MIN_TRIAL_COUNT) return null;
  const projections = trials.map(({ from, target, click }) => {
    const distance = Math.hypot(target[0] - from[0], target[1] - from[1]);
    const overshoot =
      ((click[0] - target[0]) * (target[0] - from[0]) + (click[1] - target[1]) * (target[1] - from[1])) / distance;
    return { overshoot, effectiveDistance: distance + overshoot };
  });
  const meanOvershoot = computeMean(projections.map(({ overshoot }) => overshoot));
  const standardDeviation = Math.sqrt(
    projections.reduce((sum, { overshoot }) => sum + (overshoot - meanOvershoot) ** 2, 0) / (trials.length - 1),
  );
  const difficultyBits = Math.log2(
    computeMean(projections.map(({ effectiveDistance }) => effectiveDistance)) /
      (EFFECTIVE_WIDTH_FACTOR * standardDeviation) +
      1,
  );
  const throughput = difficultyBits / computeMean(trials.map(({ durationS }) => durationS));
  return Number.isFinite(throughput) ? throughput : null;
}
