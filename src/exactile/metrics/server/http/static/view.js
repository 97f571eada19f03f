// What the page shows. All of it is in the address, so each view has a lasting link, and Back works.

export const DEFAULT_WINDOW = 900;
const SHORTEST_ZOOM = 10;
const KEYS = ["name", "kind", "label", "by", "window", "start", "end", "p", "under", "figure", "sort", "rows", "log"];

export function currentView() {
  const given = new URLSearchParams(location.search);
  return Object.fromEntries(KEYS.map((key) => [key, key === "label" ? given.getAll(key) : given.get(key)]));
}

// A list is a repeated parameter, and null is none.
export function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([key, value]) => [value ?? []].flat().map((one) => [key, one]));
  return `?${new URLSearchParams(pairs)}`;
}

export const linkTo = (change) => query({ ...currentView(), ...change });

// Each as its key and its value, which may hold colons.
export const chosenLabels = (view) => view.label.map((label) => label.split(/:(.*)/s).slice(0, 2));

export const isZoomed = (view) => view.start !== null && view.end !== null;

// The parameters with which the API gives this view's series, period and figures.
export function choice(view, longest) {
  const { name, kind, label, p, under } = view;
  const period = isZoomed(view) ? { start: view.start, end: view.end } : { window: view.window ?? Math.min(DEFAULT_WINDOW, longest) };
  return { name, kind, label, ...period, p, under };
}

// The change of view that holds the time from `start` to `end`, moved if need be to lie from `earliest` to `latest`.
export function zoomTo(start, end, earliest, latest) {
  const length = Math.min(Math.max(Math.round(end - start), SHORTEST_ZOOM), latest - earliest);
  const first = Math.max(Math.min(Math.round((start + end - length) / 2), latest - length), earliest);
  return { window: null, start: first, end: first + length - 1 };
}
