"use strict";
// Polls the hub for changes several times a second. A standalone page reads embedded responses.

const POLL_INTERVAL_MS = 350, INCIDENT_PAGE_SIZE = 50;
const savedResponses = JSON.parse($("#saved")?.textContent ?? "null");
const state = {
  nowS: 0, devices: new Map(), devicesAsOf: 0, incidents: [], incidentLimit: INCIDENT_PAGE_SIZE, events: [],
  selectedId: Number(location.hash.slice(1)) || null, incident: null, tab: "incidents", lastFit: null,
};
let fleetMap, timeline;

async function fetchJson(path, query = {}) {
  if (savedResponses) return savedResponses[path];
  // fetch rejects a relative URL if the page's address contains credentials.
  const url = new URL(`v1/${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(20000) });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

async function refreshPage() {
  const [status, deviceList, incidents, events] = await Promise.all([
    fetchJson("status"),
    fetchJson("devices", { changed_since: state.devicesAsOf }),
    fetchJson("incidents", { limit: state.incidentLimit }),
    state.tab === "events" ? fetchJson("events") : state.events,
  ]);
  if (!fleetMap) {
    fleetMap = new FleetMap(status.tiles);
    timeline = new Timeline((samples) => fleetMap.showReports(samples));
  }
  Object.assign(state, { nowS: parseTimeS(status.time), incidents, events, devicesAsOf: deviceList.as_of });
  const getMarkerKey = (device) => device && `${device.health} ${device.lat} ${device.lon}`;
  const changedDevices = deviceList.devices
    .filter((device) => getMarkerKey(device) !== getMarkerKey(state.devices.get(device.name)));
  for (const device of deviceList.devices) state.devices.set(device.name, device);
  fleetMap.showDevices(changedDevices, state.devices.size > 500 ? 3.5 : 6.5);
  showHeader(status);
  await refreshIncident();
  showList();
}

// Until the user selects an incident, the page shows the one with the highest priority.
function getTargetIncidentId() {
  const getPriority = (incident) => (incident.state === "active" ? 2 + incident.confirmed : 0);
  const shown = state.incidents.find(({ id }) => id === state.incident?.id), first = state.incidents[0];
  const keepShown = shown && getPriority(shown) && getPriority(shown) >= getPriority(first);
  return state.selectedId ?? (keepShown ? shown : first)?.id;
}

async function refreshIncident() {
  const id = getTargetIncidentId();
  const listed = state.incidents.find((incident) => incident.id === id), shown = state.incident;
  if (!listed || id !== shown?.id || listed.revision !== shown.revision || listed.state !== shown.state) {
    const incident = id ? await fetchJson(`incidents/${id}`) : null;
    if (id !== getTargetIncidentId()) return; // the selection changed during the request
    if (state.selectedId) state.selectedId = incident?.id ?? null; // it may have been merged or deleted
    if (JSON.stringify(incident) !== JSON.stringify(shown)) {
      state.incident = incident;
      fleetMap.showEstimate(incident, savedResponses?.truth);
      timeline.showIncident(incident);
    }
  }
  const otherIncidents = state.incidents.filter((other) => other.state === "active" && other.id !== state.incident?.id);
  fleetMap.showOtherIncidents(otherIncidents, selectIncident);
  const cardOptions = {
    truePosition: savedResponses?.truth, isStandalone: Boolean(savedResponses),
    onJammerClick: (index) => fleetMap.fitPositions(getJammerCorners(state.incident.jammers[index])),
  };
  updateChildren($("#incident"),
    ...(state.incident ? renderIncidentCard(state.incident, cardOptions) : renderEmptyCard(state.devices.size)));
  autoFitMap();
}

function getJammerCorners(jammer) {
  const bounds = L.latLng(jammer).toBounds(2 * Math.min(jammer.radius95_m, 20000));
  return [bounds.getSouthWest(), bounds.getNorthEast()].map(({ lat, lng }) => ({ lat, lon: lng }));
}

// Fits the map to the incident or the fleet, until the user pans or zooms it.
function autoFitMap() {
  const { incident, lastFit } = state, target = incident?.id ?? "fleet";
  const deviceCount = incident ? incident.witnesses : fleetMap.markers.size;
  if (lastFit?.target === target && (lastFit.isOverridden || lastFit.deviceCount === deviceCount)) return;
  state.lastFit = { target, deviceCount };
  const corners = incident?.jammers.filter((jammer) => jammer.radius95_m).flatMap(getJammerCorners) ?? [];
  const positions = [...(incident?.samples ?? []), ...corners];
  const centre = positions.find(hasPosition);
  const nearbyDevices = [...state.devices.values()]
    .filter((device) => fleetMap.markers.has(device.name) && (!centre || L.latLng(centre).distanceTo(device) < 4000));
  fleetMap.fitPositions([...positions, ...nearbyDevices]);
}

function selectIncident(id) {
  state.selectedId = id;
  state.lastFit = null;
  history.replaceState(null, "", `#${id}`);
  refreshIncident().then(showList);
}

function showDevice(name) {
  state.lastFit.isOverridden = true;
  fleetMap.fitPositions([state.devices.get(name) ?? {}]);
}

function renderIncidentList() {
  const rows = state.incidents.map((incident) => renderIncidentRow(incident, state.nowS,
    { "aria-current": incident.id === state.incident?.id, onclick: () => selectIncident(incident.id) }));
  if (state.incidents.length >= state.incidentLimit && state.incidentLimit < 1000) {
    rows.push(renderRow("", "Show older incidents", "", "", { onclick: () => (state.incidentLimit += INCIDENT_PAGE_SIZE) }));
  }
  return rows;
}

function renderDeviceList() {
  const healthOrder = Object.keys(HEALTH_LABELS), searchText = $("#filter").value.toLowerCase();
  const matches = [...state.devices.values()].filter((device) => device.name.toLowerCase().includes(searchText))
    .sort((a, b) => healthOrder.indexOf(a.health) - healthOrder.indexOf(b.health) || (a.name < b.name ? -1 : 1));
  const rows = matches.slice(0, MAX_ROWS)
    .map((device) => renderDeviceRow(device, state.nowS, { onclick: () => showDevice(device.name) }));
  if (matches.length > MAX_ROWS) rows.push(renderNote(`${formatCount(matches.length - MAX_ROWS)} more; search by name`));
  return rows;
}

function renderEventList() {
  return state.events.map((event) => renderEventRow(event, state.nowS,
    { onclick: () => (event.incident ? selectIncident(event.incident.id) : showDevice(event.device.name)) }));
}

const LIST_RENDERERS = { incidents: renderIncidentList, devices: renderDeviceList, events: renderEventList };

function showList() {
  const rows = LIST_RENDERERS[state.tab]();
  updateChildren($("#rows"), rows.length ? rows : renderNote("No entries."));
}

function showConnectionStatus(className, text) {
  $("#connection").className = className;
  updateChildren($("#connection"), createElement("i", { class: "dot" }), text);
}

async function pollHub() {
  try {
    await refreshPage();
    // A hub whose clock is slow flags valid reports as being in the future.
    const clockOffsetS = Math.abs(Date.now() / 1000 - state.nowS);
    if (savedResponses) showConnectionStatus("", `Saved ${formatDate(state.nowS)}`);
    else if (clockOffsetS > 300) showConnectionStatus("quiet", `Hub's clock is ${formatDuration(clockOffsetS)} off`);
    else showConnectionStatus("online", "Live");
  } catch (error) {
    console.warn(error);
    showConnectionStatus("jammed", "Reconnecting");
    $("#headline").className = "pill unconfirmed";
    $("#headline").textContent = "Hub not reachable";
  }
  if (!savedResponses) setTimeout(pollHub, document.hidden ? 10 * POLL_INTERVAL_MS : POLL_INTERVAL_MS);
}

const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.onclick = () => {
    state.tab = tab.dataset.tab;
    for (const other of tabs) other.setAttribute("aria-selected", other === tab);
    $("#filter").hidden = state.tab !== "devices";
    showList();
  };
}
for (const eventType of ["pointerdown", "wheel", "keydown"]) {
  $("#map").addEventListener(eventType, () => state.lastFit && (state.lastFit.isOverridden = true), { capture: true, passive: true });
}
$("#filter").oninput = showList;
$(".ramp").style.background = `linear-gradient(to right, ${COLOUR_RAMP.map((colour) => `rgb(${colour})`)})`;
if (savedResponses) state.events = savedResponses.events;
pollHub();
