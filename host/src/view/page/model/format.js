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

/**
 * Three digits and a unit, such as `1.25 µs`.
 * @param {number} seconds
 */
function briefDuration(seconds) {
  const power = seconds === 0 ? 0 : Math.max(0, Math.min(3, -Math.floor(Math.log10(seconds) / 3)));
  const amount = seconds * 1000 ** power;
  return `${amount.toFixed(amount >= 100 || power === 3 ? 0 : amount >= 10 ? 1 : 2)} ${["s", "ms", "µs", "ns"][power]}`;
}

/**
 * An amount of a table's column.
 * @param {number} amount
 * @param {Form} form
 */
export function figure(amount, form) {
  switch (form) {
    case "seconds":
      return `${amount.toFixed(3)} s`;
    case "duration":
      return briefDuration(amount);
    case "millis":
      return (1000 * amount).toFixed(1);
    case "tenths":
      return amount.toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });
    case "whole":
      return Math.round(amount).toLocaleString("en");
  }
}

/** @param {string} word */
export function capitalised(word) {
  return word[0].toUpperCase() + word.slice(1);
}
