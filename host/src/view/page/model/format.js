// Figures as text.

/**
 * Rounds as the report does.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${(whole > 0 ? Math.round((1000 * part) / whole) / 10 : 0).toFixed(1)}%`;
}

/** @param {number} micros */
export function duration(micros) {
  return micros >= 1e6 ? `${(micros / 1e6).toFixed(2)} s` : `${(micros / 1e3).toFixed(1)} ms`;
}

/** @param {number} micros */
export function instant(micros) {
  return `${(micros / 1e6).toFixed(3)} s`;
}
