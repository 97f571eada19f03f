// What surrounds the metric in view: the list of metrics, the alerts, the server's state and the empty page.
import { accuracy, badge, byId, clockTime, element, fill, fillByKey, labelText, moment, number, plural, say, shareText } from "./text.js";
import { query } from "./view.js";

const isNarrow = matchMedia("(max-width: 700px)");
const STATES = {
  firing: { text: "firing", tone: "bad" },
  pending: { text: "pending", tone: "warn" },
  no_data: { text: "no data", tone: "warn" },
  resolved: { text: "resolved", tone: "good" },
  ok: { text: "ok", tone: "good" },
};

// `metrics` are the most prominent, or those that the search found. The one in view is among those shown.
export function showMetrics(metrics, view) {
  const { window, start, end } = view;
  const isSearching = byId("search").value !== "" || document.activeElement === byId("search");
  const isMissing = metrics.total > metrics.length && view.kind && !isSearching && !metrics.some(({ name }) => name === view.name);
  const shown = [...metrics, ...(isMissing ? [view] : [])].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const make = ({ name, kind }) => element("a", "", name, element("span", "note", ` ${kind}`));
  fillByKey(byId("metrics"), shown, ({ name, kind }) => `${kind} ${name}`, make, (link, { name, kind }) => {
    link.href = query({ name, kind, window, start, end });
    link.ariaCurrent = name === view.name && (view.kind ?? kind) === kind ? "true" : null;
  });
  byId("chooser").hidden = !metrics.length && !isSearching;
  byId("search").hidden = metrics.length === metrics.total && !isSearching;
  say("metrics-note", metrics.length ? metrics.total > shown.length && `${number(metrics.total - shown.length)} more` : "No metric matches.");
}

function fillAlerts(list, alerts, now) {
  const keyOf = (alert) => JSON.stringify([alert.rule, alert.kind, alert.labels]);
  fillByKey(list, alerts, keyOf, () => element("li", "", element("a")), ({ firstChild: link }, alert) => {
    const state = alert.state === "ok" && alert.previous === "firing" ? "resolved" : alert.state;
    const figure = alert.bounds ? shareText(alert.bounds) : `${number(alert.value)} (${accuracy(alert.relative_error, alert.sampled).text})`;
    const facts = [...(alert.value === null ? [] : [`now ${figure}`]), `since ${moment(alert.since, now)}`].join(" · ");
    const labels = Object.entries(alert.labels).flatMap((pair) => [element("b", "", labelText(...pair)), " "]);
    const words = [...labels, element("code", "", alert.rule), " ", element("span", "note", facts)];
    link.href = `?${alert.view}`;
    fill(link, [badge(STATES[state]), element("span", "", ...words)]);
  });
}

// `alerts` are the most urgent, and the server's status has how many are in each state.
export function showAlerts(alerts, { alerts: counts, time }) {
  const firing = alerts.filter((alert) => alert.state === "firing");
  const onTop = isNarrow.matches ? 1 : 3;
  fillAlerts(byId("firing"), firing.slice(0, onTop), time);
  say("more-firing", counts.firing > onTop && `${number(counts.firing - onTop)} more firing`);
  fillAlerts(byId("alerts"), alerts, time);
  const tally = Object.entries(counts).filter(([, count]) => count);
  fill(byId("alert-counts"), [tally.map(([state, count]) => `${number(count)} ${STATES[state].text}`).join(" · ")]);
  const none = "No rules. Add one with --alert 'latency_ms by (route) p99 > 250 over 2m'.";
  say("alerts-note", alerts.length ? alerts.total > alerts.length && `${number(alerts.total - alerts.length)} more are at api/alerts.` : none);
  document.title = counts.firing ? `(${counts.firing} firing) exactile` : "exactile";
}

// What was sent to the server, or by it, and didn't arrive.
function losses({ statsd, traces, webhooks, series, max_series }) {
  const dropped = webhooks.reduce((sum, webhook) => sum + webhook.dropped, 0);
  const full = series >= max_series ? ["No room for more series: new ones go to overflow=true"] : [];
  const lost = [
    [dropped, "webhook message", "dropped"],
    [webhooks.filter(({ error, waiting }) => error && waiting).length, "webhook", "failing"],
    [statsd.rejected.over_limit + traces.rejected.over_limit, "value", "refused at a limit"],
    [traces.unauthorised, "request", "with spans not authorised"],
    [traces.spans ? 0 : traces.ignored, "span", "ignored, since only a server's are timed"],
    [statsd.dropped_datagrams, "datagram", "lost"],
  ].filter(([count]) => count).map(([count, noun, fate]) => `${plural(count, noun)} ${fate}`);
  return [...full, ...lost];
}

export function showStatus(status) {
  const { statsd, traces, webhooks } = status;
  const mebibytes = (used, limit) => `${number(used / 2 ** 20, 3)} of ${number(limit / 2 ** 20, 3)} MiB`;
  const rejected = (name, reason) => {
    const count = statsd.rejected[reason] + traces.rejected[reason];
    return [name, number(count), count];
  };
  const facts = [
    ["Values received", number(statsd.values)],
    ["Spans received", number(traces.spans)],
    ["Spans ignored", number(traces.ignored)],
    ["Not authorised", number(traces.unauthorised), traces.unauthorised],
    ["Series", `${number(status.series)} of ${number(status.max_series)}`, status.series >= status.max_series],
    ["Memory", mebibytes(status.memory_used, status.memory_limit)],
    [status.database ?? "Temporary database", mebibytes(status.disk_used, status.disk_limit)],
    rejected("Malformed", "malformed"),
    rejected("NaN or infinite", "not_finite"),
    rejected("Over a limit", "over_limit"),
    ["Datagrams lost", statsd.dropped_datagrams === null ? "not known" : number(statsd.dropped_datagrams), statsd.dropped_datagrams],
    ...webhooks.map(({ host, error, delivered, waiting, dropped }) => [
      `Webhook ${host}`,
      `${number(delivered)} delivered, ${number(waiting)} waiting, ${number(dropped)} dropped${error ? `: ${error}` : ""}`,
      error || dropped,
    ]),
  ];
  const fact = ([name, value, isBad]) => element("div", isBad ? "bad" : "", element("dt", "", name), element("dd", "", value));
  fill(byId("intake"), facts.map(fact));

  const recent = [...statsd.recent_rejections, ...traces.recent_rejections].sort((a, b) => b.time - a.time);
  const rejection = ({ line, cause, time }) => element("li", "", element("code", "", line), " ", element("span", "note", `${clockTime(time)} · ${cause}`));
  byId("rejections-box").hidden = !recent.length;
  fill(byId("rejections"), recent.map(rejection));
  byId("demo").hidden = !status.demo;
  const faults = [...(status.database_error ? [`History is at risk: ${status.database_error}`] : []), ...status.warnings];
  say("fault", faults.map((fault) => `${fault[0].toUpperCase()}${fault.slice(1)}.`).join(" "));
  say("losses", losses(status).join(" · "));

  const [, bound, port] = statsd.address.match(/^\[?(.*?)\]?:(\d+)$/);
  const host = ["0.0.0.0", "::"].includes(bound) ? location.hostname : bound;
  byId("empty").hidden = status.series > 0;
  say("address", statsd.address);
  say("shell-example", `echo 'latency_ms:12.5|ms|#route:/search' > /dev/udp/${host}/${port}`);
  say("otlp-example", `export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf\nexport OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=${new URL("v1/traces", location.origin + location.pathname)}`);
}
