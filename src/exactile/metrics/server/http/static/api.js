// Asking the server, and asking for no more history than has changed.
import { query } from "./view.js";

const MOST_POINTS = 190;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
// Past this many buckets of the finest tier, a chart is drawn in minutes.
const MOST_BUCKETS = 400_000;
const HEAT_ROWS = 32;

export class Refusal extends Error {}
export class NoAnswer extends Error {}

// Built on the origin, because `fetch` refuses an address that inherits a user name and password.
export const address = (route, parameters = {}) => new URL(`api/${route}${query(parameters)}`, location.origin + location.pathname);

// A list has `total`: its length before `limit` cut it short.
export async function ask(route, parameters, signal) {
  const fail = () => Promise.reject(new NoAnswer("The server did not answer."));
  const reply = await fetch(address(route, parameters), { signal }).catch(fail);
  const body = await reply.json().catch(fail);
  if (!reply.ok) throw new Refusal(body.error);
  if (Array.isArray(body)) body.total = Number(reply.headers.get("X-Total-Count") ?? body.length);
  return body;
}

// The server rounds it up to the buckets that it still has of that time.
function stepFor({ start, end, series }, status) {
  const isHeavy = (series * (end - start)) / status.tiers[0].width > MOST_BUCKETS;
  const least = Math.max((end - start) / MOST_POINTS, isHeavy ? 60 : 1);
  return STEPS.find((step) => step >= least) ?? STEPS.at(-1) * Math.ceil(least / STEPS.at(-1));
}

// The edges of the heat map's rows: of equal ratio where the values are positive and spread widely.
function edgesFor({ min, max, p50 }) {
  const isWide = min >= 0 && max > 4 * min;
  const top = isWide ? 2 ** Math.ceil(Math.log2(max)) : max + (max - min) / 8;
  const bottom = isWide ? 2 ** Math.floor(Math.log2(Math.max(min, p50 / 16) || top / 1024)) : min;
  const edge = (share) => (isWide ? bottom ** (1 - share) * top ** share : bottom * (1 - share) + top * share);
  const edges = Array.from({ length: HEAT_ROWS }, (_, row) => Number(edge((row + 1) / HEAT_ROWS).toPrecision(isWide ? 3 : 12)));
  return [...new Set(edges)].filter(Number.isFinite).sort((a, b) => a - b);
}

let held = { key: null };

// As a window slides, only its first row, which is cut short, and its newest two have changed.
async function slid(rows, step, whole, askRows) {
  const kept = rows.slice(1, -2).filter((row) => row.start > whole.start);
  if (!kept.length) return askRows({});
  const [[first], newest] = await Promise.all([askRows({ limit: 1 }), askRows({ step, start: kept.at(-1).end, end: whole.end - 1 })]);
  const middle = kept.filter((row) => row.start >= first.end);
  return middle[0]?.start === first.end ? [first, ...middle, ...newest] : askRows({});
}

// The rows of the charts for the series and period in `asked`, whose merged figures are `whole`. They cover the same time.
export async function history(asked, whole, status, signal) {
  const wanted = stepFor(whole, status);
  const key = query({ ...asked, step: wanted });
  const suits = held.key === key && (!whole.count || whole.kind !== "distribution" || (whole.max <= held.edges.at(-1) && whole.max >= held.max / 4));
  const edges = suits ? held.edges : whole.kind === "distribution" && whole.count ? edgesFor(whole) : [];
  const askRows = (more) => ask("history", { ...asked, by: "", step: wanted, clip: true, edges: edges.join(), ...more }, signal);
  // A clock that was set back leaves the rows that are held in the future.
  const hasSlid = suits && "window" in asked && held.rows.at(-1)?.end <= whole.end;
  const rows = await (hasSlid ? slid(held.rows, held.step, whole, askRows) : askRows({}));
  const step = Math.max(wanted, ...rows.map((row) => row.end - row.start));
  held = { key, edges, rows, step, max: suits ? held.max : whole.max };
  return { step, edges, rows };
}

export function forgetHistory() {
  held = { key: null };
}
