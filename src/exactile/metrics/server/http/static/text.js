// Figures as words, and words as page elements. Names and labels only ever become text nodes.

export const byId = (id) => document.getElementById(id);

// Marks that turn the direction of text are spelled out, or a label could reverse its line or pass for another.
const DIRECTION_MARKS = /[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const spelled = (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`;
const asNode = (child) => (typeof child === "string" ? new Text(child.replace(DIRECTION_MARKS, spelled)) : child);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.map(asNode));
  return made;
}

// Leaves alone what hasn't changed, so that a selection survives the next update.
export function fill(parent, children) {
  const same = (child, index) => parent.childNodes[index].isEqualNode(child);
  const nodes = children.map(asNode);
  if (parent.childNodes.length !== nodes.length || !nodes.every(same)) parent.replaceChildren(...nodes);
}

// Keeps one element for each item's key, so that focus and a click under way survive an update. The element that has
// focus is never moved, which would take focus from it: the others go round it.
export function fillByKey(parent, items, keyOf, make, update) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const child = old.get(keyOf(item)) ?? make(item);
    old.delete((child.dataset.key = keyOf(item)));
    update(child, item);
    return child;
  });
  for (const child of old.values()) child.remove();
  children.reduceRight((next, child) => {
    const isPlaced = child.parentNode === parent && child.nextSibling === next;
    if (!isPlaced && !child.contains(document.activeElement)) parent.insertBefore(child, next);
    return child;
  }, null);
}

// Links that are { text, href, isCurrent }.
export function fillLinks(parent, links) {
  fillByKey(parent, links, (link) => link.text, (link) => element("a", "", link.text), (made, { href, isCurrent }) => {
    made.href = href;
    made.ariaCurrent = isCurrent ? "true" : null;
  });
}

// Shows `text`, or hides the element where there is none.
export function say(id, text) {
  byId(id).hidden = !text;
  fill(byId(id), [text || ""]);
}

export function number(value, digits = 7) {
  if (value === null) return "no data";
  if (typeof value === "string") return value;
  const size = Math.abs(value);
  const notation = size >= 1e15 || (size > 0 && size < 1e-5) ? "scientific" : "standard";
  const whole = notation === "standard" ? String(Math.trunc(size)).length : 0;
  return value.toLocaleString("en-US", { notation, maximumSignificantDigits: Math.max(digits, whole) });
}

// Rounded down, so that a share short of all never reads 100%.
export const percentage = (value) => `${number(Math.min(Math.floor(value * 1000 + 1e-7), value < 100 ? 99_999 : 100_000) / 1000)}%`;

// A share, or the range in which it lies. The range is rounded outwards.
export function shareText(bounds) {
  const [low, high] = bounds;
  if (low === high) return percentage(low);
  const scale = high - low > 1 ? 10 : 1000;
  return `${number(Math.floor(low * scale) / scale)}–${number(Math.ceil(high * scale) / scale)}%`;
}

// A printer for a column, which gives each of `values` the same decimals, so that their points line up.
export function aligned(values, digits) {
  const sizes = values.filter((value) => typeof value === "number" && value !== 0).map(Math.abs);
  const enough = Math.max(0, digits - 1 - Math.floor(Math.log10(Math.min(...sizes))));
  if (!sizes.length || enough > 6 || Math.max(...sizes) >= 1e15) return (value) => number(value, digits);
  const needed = [0, 1, 2, 3, 4, 5, 6].find((places) => sizes.every((size) => Number(size.toFixed(places)) === size)) ?? enough;
  const places = Math.min(needed, enough);
  return (value) => value.toLocaleString("en-US", { minimumFractionDigits: places, maximumFractionDigits: places });
}

// How far a figure can be trusted. A bound is rounded up, never down.
export function accuracy(relativeError, sampled) {
  const percent = 100 * relativeError;
  const unit = 10 ** Math.floor(Math.log10(percent));
  const bound = relativeError ? `±${number(Math.ceil(percent / unit) * unit, 1)}%` : "";
  if (sampled) return { text: `sampled ${bound}`.trim(), tone: "warn" };
  return bound ? { text: bound, tone: "warn" } : { text: "exact", tone: "good" };
}

// A share has bounds of its own: a small error in the values may move many of them across its limit.
export function shareAccuracy([low, high], sampled) {
  return low === high || sampled ? accuracy(0, sampled) : { text: "range", tone: "warn" };
}

export const badge = ({ text, tone }) => element("span", `badge ${tone}`, text);
export const labelText = (key, value) => (value ? `${key}=${value}` : `${key} (none)`);
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const clockTime = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { hourCycle: "h23" });

const day = (seconds) => new Date(seconds * 1000).toLocaleDateString([], { month: "short", day: "numeric" });
export const moment = (seconds, today) => `${day(seconds) === day(today) ? "" : `${day(seconds)} `}${clockTime(seconds)}`;

export function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => (seconds >= size && seconds % size === 0) || seconds >= 3 * size) ?? [1, "s"];
  return `${number(seconds / size, 2)} ${unit}`;
}

export function period(start, end) {
  return `${day(start)} ${clockTime(start)} to ${moment(end, start)}`;
}
