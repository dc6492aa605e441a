"use strict";
// The header, the incident card and the rows of the three lists, as functions of the API's JSON.

const HEALTH_LABELS = { // in the order of the device list
  jammed: "jammed", quiet: "offline", no_signal: "online, no signal", clear: "clear",
  new: "no upload yet", imported: "imported from files", revoked: "revoked",
};
const EVENT_CLASSES = {
  "incident.started": "unconfirmed", "incident.confirmed": "active", "incident.located": "active",
  "device.quiet": "quiet", "device.back": "clear",
};
const MAX_ROWS = 200;

const renderPill = (className, text = className) => createElement("span", { class: `pill ${className}` }, text);
const renderNote = (text) => createElement("p", { class: "note" }, text);
const renderTitle = (text, ...pills) => createElement("div", { class: "title" }, createElement("b", {}, text), ...pills);
const renderStatistic = (name, value, className = "") =>
  createElement("div", { class: className }, createElement("dt", {}, name), createElement("dd", {}, value));
const formatIncidentDuration = ({ start, end }) => formatDuration(parseTimeS(end) - parseTimeS(start) + 1);
const getIncidentClass = (incident) => (incident.state !== "active" ? "" : incident.confirmed ? "active" : "unconfirmed");

function showHeader({ devices, incidents, counters }) {
  const monitoringCount = devices.clear + devices.jammed;
  const unconfirmedCount = incidents.active - incidents.confirmed;
  const [className, text] = incidents.confirmed && devices.jammed ? ["active", `Jamming: ${formatPlural(incidents.confirmed, "incident")}`]
    : incidents.confirmed ? ["unconfirmed", "Jamming detected recently"]
    : unconfirmedCount ? ["unconfirmed", formatPlural(unconfirmedCount, "unconfirmed alarm")]
    : monitoringCount ? ["clear", "No jamming detected"] : ["", "No device is monitoring"];
  $("#headline").className = `pill ${className}`;
  if ($("#headline").textContent !== text) $("#headline").textContent = text;
  document.title = incidents.active ? `(${incidents.active}) jamedge` : "jamedge";
  const refusedCount = Object.values(counters.refused).reduce((sum, count) => sum + count, 0);
  updateChildren($("#totals"),
    renderStatistic("monitoring", formatCount(monitoringCount)),
    renderStatistic("jammed", formatCount(devices.jammed), devices.jammed ? "jammed" : ""),
    renderStatistic("offline", formatCount(devices.quiet), devices.quiet ? "quiet" : ""),
    renderStatistic("reports", formatCount(counters.stored), "wide"),
    counters.flagged > 0 && renderStatistic("flagged", formatCount(counters.flagged), "wide quiet"),
    refusedCount > 0 && renderStatistic("refused", formatCount(refusedCount), "wide quiet"));
}

function renderIncidentCard(incident, { truePosition, isStandalone, onJammerClick }) {
  const estimates = incident.jammers.map((jammer, index) => jammer.located
    ? createElement("button", { class: "estimate", onclick: () => onJammerClick(index) },
      createElement("h2", {}, `${jammer.track ? "Moving jammer, last" : "Jammer's estimated"} position`),
      createElement("b", {}, formatPosition(jammer)),
      renderNote(`Within ${formatDistance(jammer.radius95_m)}, with 95% probability`),
      incident.jammers.length > 1 && renderNote(
        `${jammer.bands.join(" ")}, ${formatTime(parseTimeS(jammer.start))} to ${formatTime(parseTimeS(jammer.end))} UTC`),
      jammer.status !== "ok" && renderNote(formatSentence(jammer.message)),
      truePosition && renderNote(`${formatDistance(L.latLng(truePosition).distanceTo(jammer))} from the simulated truth ◆`))
    : createElement("div", { class: "estimate unconfirmed" },
      createElement("h2", {}, "Not located"), renderNote(formatSentence(jammer.message))));
  const renderDownloadLink = (text, extension) =>
    createElement("a", { href: `v1/incidents/${incident.id}.${extension}`, download: "" }, text);
  return [
    renderTitle(`Incident ${incident.id}`, renderPill(incident.state),
      incident.confirmed ? renderPill("", "confirmed") : renderPill("unconfirmed")),
    ...estimates,
    createElement("dl", {},
      renderStatistic("Began, UTC", formatTime(parseTimeS(incident.start))),
      renderStatistic(incident.state === "active" ? "So far" : "Lasted", formatIncidentDuration(incident)),
      renderStatistic("Bands", incident.bands.join(" ")),
      renderStatistic("Devices", formatCount(incident.witnesses)),
      renderStatistic("Reports", formatCount(incident.reports)),
      renderStatistic("Peak", `${Math.round(incident.peak_i0_n0_db)} dB`)),
    !isStandalone && createElement("p", { class: "links" },
      renderDownloadLink("GeoJSON", "geojson"),
      renderDownloadLink("Reports CSV", "csv"),
      renderDownloadLink("Save map", "html")),
  ];
}

function renderEmptyCard(deviceCount) {
  if (deviceCount) return [renderTitle("No incidents"), renderNote("Jamming appears here as soon as a device reports it.")];
  return [renderTitle("Add your first device"), renderNote("Run this on the hub's machine, and copy the file to the device:"),
    createElement("code", {}, "jamedge hub enrol north > north.toml")];
}

function renderRow(className, title, detail, age, attributes) {
  return createElement("li", {}, createElement("button", attributes,
    createElement("i", { class: `dot ${className}` }),
    createElement("span", { class: "description" }, createElement("b", {}, title), createElement("small", {}, detail)),
    createElement("span", { class: "age" }, age)));
}

function renderIncidentRow(incident, nowS, attributes) {
  const startS = parseTimeS(incident.start);
  const confirmation = incident.confirmed ? formatPlural(incident.witnesses, "device") : "unconfirmed";
  const detail = `${formatDate(startS)} ${formatTime(startS).slice(0, 5)} · ${formatIncidentDuration(incident)} · ${confirmation}`;
  return renderRow(getIncidentClass(incident), `Incident ${incident.id} · ${incident.bands.join(" ")}`,
    detail, formatAge(incident.end, nowS), attributes);
}

function renderDeviceRow(device, nowS, attributes) {
  const details = [HEALTH_LABELS[device.health], device.last_seen && !hasPosition(device) && "no position",
    device.flagged && `${formatCount(device.flagged)} flagged`, device.dropped && `${formatCount(device.dropped)} dropped`];
  const age = device.last_seen ? formatAge(device.last_seen, nowS) : "";
  return renderRow(device.health, device.name, details.filter(Boolean).join(" · "), age, attributes);
}

function renderEventRow(event, nowS, attributes) {
  const timeS = parseTimeS(event.time);
  return renderRow(EVENT_CLASSES[event.kind] ?? "", event.summary, `${formatDate(timeS)} ${formatTime(timeS)} UTC`,
    formatAge(event.time, nowS), attributes);
}
