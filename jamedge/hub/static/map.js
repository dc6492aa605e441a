"use strict";
// The map: a metric grid that needs no tiles, devices, reports, and the estimate with its region.

const MAX_LABELS = 40, METRES_PER_DEGREE = 111195;

// Grid lines over the whole view, spaced by 1, 2 or 5 times a power of ten metres.
class MetricGrid {
  constructor(map) {
    this.map = map;
    this.layer = L.layerGroup().addTo(map);
    map.createPane("grid").style.zIndex = 250;
    this.renderer = L.canvas({ pane: "grid", padding: 0.5 });
    map.on("moveend", () => this.drawLines());
  }

  drawLines() {
    const bounds = this.map.getBounds().pad(0.5);
    const minSpacingM = ((bounds.getNorth() - bounds.getSouth()) * METRES_PER_DEGREE * 55) / (2 * this.map.getSize().y);
    const decadeM = 10 ** Math.floor(Math.log10(minSpacingM));
    const latStep = ([1, 2, 5, 10].find((factor) => factor * decadeM >= minSpacingM) * decadeM) / METRES_PER_DEGREE;
    const lonStep = latStep / Math.cos((Math.min(85, Math.abs(Math.round(bounds.getCenter().lat))) * Math.PI) / 180);
    const lines = [];
    for (let lat = Math.ceil(bounds.getSouth() / latStep) * latStep; lat < bounds.getNorth(); lat += latStep) {
      lines.push([[lat, bounds.getWest()], [lat, bounds.getEast()]]);
    }
    for (let lon = Math.ceil(bounds.getWest() / lonStep) * lonStep; lon < bounds.getEast(); lon += lonStep) {
      lines.push([[bounds.getSouth(), lon], [bounds.getNorth(), lon]]);
    }
    const style = { color: getThemeColour("grid"), weight: 1, interactive: false, renderer: this.renderer };
    this.layer.clearLayers().addLayer(L.polyline(lines, style));
  }
}

class FleetMap {
  constructor(tiles) {
    this.map = L.map("map", { preferCanvas: true, zoomSnap: 0.25, minZoom: 2, maxZoom: 20 });
    this.map.attributionControl.setPrefix("Leaflet");
    L.control.scale({ imperial: false, maxWidth: 140 }).addTo(this.map);
    if (tiles) {
      const attribution = createElement("span", {}, tiles.credit).innerHTML;
      const options = { attribution, maxZoom: 20, maxNativeZoom: 19, referrerPolicy: "origin" };
      L.tileLayer(tiles.url, options).addTo(this.map);
    } else new MetricGrid(this.map);
    this.markers = new Map();
    [this.reportLayer, this.estimateLayer, this.otherIncidentLayer, this.labelLayer] =
      Array.from({ length: 4 }, () => L.layerGroup().addTo(this.map));
    this.map.setView([30, 0], 2).on("moveend", () => this.updateLabels());
    new ResizeObserver(() => this.map.invalidateSize()).observe($("#map"));
  }

  showDevices(devices, radius) {
    for (const device of devices) {
      this.markers.get(device.name)?.remove();
      this.markers.delete(device.name);
      if (!hasPosition(device) || device.health === "revoked") continue;
      const isHollow = !["clear", "jammed"].includes(device.health);
      const colour = getThemeColour(device.health === "no_signal" ? "quiet" : device.health);
      const background = getThemeColour("background");
      const marker = L.circleMarker([device.lat, device.lon], {
        radius, weight: radius / 3, fillOpacity: 1,
        color: isHollow ? colour : background, fillColor: isHollow ? background : colour,
      });
      marker.bindTooltip(() => createElement("span", {}, `${device.name}: ${HEALTH_LABELS[device.health]}`));
      this.markers.set(device.name, marker.addTo(this.map));
    }
    if (devices.length) this.updateLabels();
  }

  updateLabels() {
    const bounds = this.map.getBounds();
    const visibleMarkers = [...this.markers].filter(([, marker]) => bounds.contains(marker.getLatLng()));
    const labelPoints = [];
    this.labelLayer.clearLayers();
    for (const [name, marker] of visibleMarkers.length > MAX_LABELS ? [] : visibleMarkers) {
      const point = this.map.latLngToContainerPoint(marker.getLatLng());
      if (labelPoints.some((other) => Math.abs(other.x - point.x) < 66 && Math.abs(other.y - point.y) < 15)) continue;
      labelPoints.push(point);
      const options = { permanent: true, direction: "bottom", offset: [0, 13], className: "label", opacity: 1 };
      const content = createElement("span", {}, truncateText(name, 24));
      this.labelLayer.addLayer(L.tooltip(marker.getLatLng(), options).setContent(content));
    }
  }

  // Draws the strongest sample at each position, so that a stationary device is drawn once.
  showReports(samples) {
    const strongestSamples = new Map();
    for (const sample of samples.filter(hasPosition)) {
      const key = `${sample.device} ${sample.lat.toFixed(4)} ${sample.lon.toFixed(4)}`;
      const strongest = strongestSamples.get(key);
      if (!strongest || getSamplePowerDb(sample) > getSamplePowerDb(strongest)) strongestSamples.set(key, sample);
    }
    const devicesWithRing = new Set(); // a sample under its device's marker is drawn as a ring
    this.reportLayer.clearLayers();
    for (const sample of [...strongestSamples.values()].sort((a, b) => getSamplePowerDb(b) - getSamplePowerDb(a))) {
      const powerDb = Math.min(Math.max(sample.i0_n0_db, 0), MAX_RAMP_DB);
      const isRing = !devicesWithRing.has(sample.device) && this.markers.get(sample.device)?.getLatLng().distanceTo(sample) < 15;
      if (isRing) devicesWithRing.add(sample.device);
      const marker = L.circleMarker(sample, {
        radius: !sample.jammed ? 2.5 : isRing ? 10 + powerDb / 3 : 1.5 + powerDb / 10,
        color: sample.jammed ? getPowerColour(powerDb) : getThemeColour("clear"),
        weight: isRing ? 1.5 : 0, fillOpacity: isRing ? 0.3 : 0.9,
      });
      const reading = sample.jammed ? `I₀/N₀ ${sample.bound === "lower" ? "over " : ""}${Math.round(sample.i0_n0_db)} dB` : "no jamming";
      marker.bindTooltip(() => createElement("span", {}, `${sample.device}, ${formatTime(parseTimeS(sample.time))}: ${reading}`));
      marker.addTo(this.reportLayer).bringToBack();
    }
  }

  showEstimate(incident, truePosition) {
    this.estimateLayer.clearLayers();
    const addMarker = (position, className, size, tooltip) =>
      L.marker(position, { icon: L.divIcon({ className, iconSize: size }), zIndexOffset: -size, keyboard: false })
        .bindTooltip(createElement("span", {}, tooltip)).addTo(this.estimateLayer);
    for (const jammer of incident?.jammers ?? []) {
      const style = { color: getThemeColour("jammed"), weight: 1.5, fillOpacity: 0.18, interactive: false };
      for (const geometry of [jammer.region, jammer.track]) {
        if (geometry) L.geoJSON(geometry, { style, interactive: false }).addTo(this.estimateLayer);
      }
      if (jammer.located) addMarker(jammer, `crosshair ${incident.state}`, 36, `Estimate: ${formatPosition(jammer)}`);
    }
    if (truePosition) addMarker(truePosition, "truth", 10, "The simulated jammer's true position");
  }

  // Marks the active incidents other than the selected one.
  showOtherIncidents(incidents, onSelect) {
    const key = incidents.map(({ id, revision }) => `${id}.${revision}`).join();
    if (key === this.otherIncidentsKey) return;
    this.otherIncidentsKey = key;
    this.otherIncidentLayer.clearLayers();
    for (const incident of incidents.filter(({ jammers }) => hasPosition(jammers[0]))) {
      const icon = L.divIcon({ className: `crosshair other ${getIncidentClass(incident)}`, iconSize: 26 });
      L.marker(incident.jammers[0], { icon, title: `Incident ${incident.id}` })
        .on("click", () => onSelect(incident.id)).addTo(this.otherIncidentLayer);
    }
  }

  fitPositions(positions) {
    const points = positions.filter(hasPosition).map(({ lat, lon }) => [lat, lon]);
    const paddingPx = Math.min(64, this.map.getSize().x / 10);
    if (points.length) this.map.fitBounds(points, { padding: [paddingPx, paddingPx + 16], maxZoom: 17, animate: false });
  }
}
