// The figures of a row: which are shown, and how far each can be trusted.
import { accuracy, number, shareAccuracy, shareText } from "./text.js";

// A gauge that hasn't been set for this many seconds may no longer be true.
const FRESH_SECONDS = 90;

// A figure has its name in the API's `sort`, a title, and ways to find it in a row, to print it and to tell its accuracy.
export function plain(key, title, more) {
  const figure = { key, title, of: (row) => row[key], trust: (row) => accuracy(0, row.sampled), ...more };
  figure.text ??= (row) => number(figure.of(row), key === "rate" ? 5 : 7);
  figure.inWords = (row) => `${figure.text(row)} (${figure.trust(row).text})`;
  return figure;
}

const ranked = (key, title, more) => plain(key, title, { trust: (row) => accuracy(row.relative_error, row.sampled), tone: key, ...more });

const share = (label) =>
  plain(`under${label}`, `≤ ${label}`, {
    of: (row) => row.under[label],
    text: (row) => shareText(row.under_bounds[label]),
    trust: (row) => shareAccuracy(row.under_bounds[label], row.sampled),
    isHeadline: true,
    isShare: true,
  });

const FIGURES = {
  distribution: [
    ranked("p50", "p50"),
    ranked("p95", "p95"),
    ranked("p99", "p99", { isHeadline: true }),
    ranked("p999", "p99.9", { isMinor: true }),
    plain("max", "Max", { tone: "soft" }),
    plain("min", "Min", { isOnRequest: true }),
    plain("mean", "Mean", { isOnRequest: true }),
    plain("sum", "Sum", { isOnRequest: true }),
    plain("count", "Count"),
    plain("rate", "Rate/s", { isMinor: true }),
  ],
  counter: [plain("rate", "Rate/s", { isHeadline: true }), plain("increase", "Increase"), plain("total", "Total ever")],
  gauge: [
    plain("value", "Value", { isHeadline: true, tone: "accent" }),
    plain("max", "Highest setting", { tone: "p99" }),
    plain("min", "Lowest setting", { tone: "p95" }),
    plain("mean", "Mean setting"),
  ],
};

// The figures of a row, with those that the user or an alert asked for first.
export function columnsOf(row, view) {
  const all = FIGURES[row.kind].map((one) => (one.key === "value" && row.series > 1 ? { ...one, title: "Sum of values" } : one));
  const labels = Object.keys(row.percentiles ?? {});
  const isAsked = ({ key, title }) => key === view.figure || labels.some((label) => title === `p${label}`);
  const promoted = (one) => ({ ...one, isHeadline: true, isMinor: false, tone: one.tone ?? (["min", "mean"].includes(one.key) && "text") });
  const percentiles = labels
    .filter((label) => !all.some(({ title }) => title === `p${label}`))
    .map((label) => ranked(`p${label}`, `p${label}`, { of: (one) => one.percentiles[label], isHeadline: true, tone: "text" }));
  const usual = all.filter((one) => isAsked(one) || !one.isOnRequest).map((one) => (isAsked(one) ? promoted(one) : { ...one, isHeadline: one.isHeadline && !all.some(isAsked) }));
  return [...Object.keys(row.under ?? {}).map(share), ...percentiles, ...usual];
}

export const STALE = { text: "stale", tone: "warn" };
export const isStale = (row, now) => row.kind === "gauge" && row.stalest < Math.min(row.end, now) - FRESH_SECONDS;
