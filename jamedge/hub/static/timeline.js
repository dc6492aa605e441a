"use strict";
// A lane for each device, coloured by jamming power. Dragging over it selects the map's time.

const LANE_HEIGHT_PX = 14, LABEL_WIDTH_PX = 104, AXIS_HEIGHT_PX = 22, MAX_LANES = 12;
const MAX_HOLD_S = 65; // a sample is drawn until the device's next one, if the gap is this short

class Timeline {
  constructor(onSelect) {
    this.canvas = $("#lanes canvas");
    this.onSelect = onSelect;
    this.selectedS = null;
    $("#lanes input").oninput = (event) => this.selectTime(this.startS + (event.target.value / 1000) * this.durationS);
    $("#show-all").onclick = () => this.selectTime(null);
    new ResizeObserver(() => this.drawLanes()).observe($("#lanes"));
  }

  showIncident(incident) {
    const selectedS = incident?.id === this.incident?.id ? this.selectedS : null;
    this.incident = incident;
    $("#timeline").hidden = !incident;
    if (!incident) return this.onSelect([]);
    this.startS = parseTimeS(incident.start);
    this.durationS = parseTimeS(incident.end) - this.startS + 1;
    const lanes = new Map();
    for (const sample of incident.samples) {
      const lane = lanes.get(sample.device) ?? lanes.set(sample.device, []).get(sample.device);
      const startS = parseTimeS(sample.time), previous = lane.at(-1);
      if (previous && startS - previous.startS <= MAX_HOLD_S + 2 * incident.step_s) previous.endS = startS;
      lane.push({ sample, startS, endS: Math.min(startS + Math.max(incident.step_s, 10), this.startS + this.durationS) });
    }
    const getPeakDb = (lane) => Math.max(...lane.map(({ sample }) => getSamplePowerDb(sample)));
    this.lanes = [...lanes].sort(([, a], [, b]) => getPeakDb(b) - getPeakDb(a));
    this.selectTime(selectedS);
  }

  // With null, selects the whole incident.
  selectTime(selectedS) {
    this.selectedS = selectedS;
    const timeS = Math.min(selectedS, this.startS + this.durationS - 0.5);
    const segments = this.lanes.flatMap(([, lane]) => lane)
      .filter(({ startS, endS }) => selectedS == null || (startS <= timeS && timeS < endS));
    const prefix = this.lanes.length > MAX_LANES ? `Strongest ${MAX_LANES} devices, ` : "";
    $("#selected-time").textContent = selectedS == null ? `${prefix}${formatDate(this.startS)} UTC` : `${formatTime(timeS)} UTC`;
    $("#show-all").hidden = selectedS == null;
    this.onSelect(segments.map(({ sample }) => sample));
    this.drawLanes();
  }

  drawLanes() {
    if (!this.incident) return;
    const lanes = this.lanes.slice(0, MAX_LANES);
    const width = $("#lanes").clientWidth, bottom = lanes.length * LANE_HEIGHT_PX;
    this.canvas.style.height = `${bottom + AXIS_HEIGHT_PX}px`;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = (bottom + AXIS_HEIGHT_PX) * devicePixelRatio;
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    const getX = (timeS) => Math.round(LABEL_WIDTH_PX + ((timeS - this.startS) / this.durationS) * (width - LABEL_WIDTH_PX));
    const drawRectangle = (colour, ...rectangle) => { context.fillStyle = colour; context.fillRect(...rectangle); };
    lanes.forEach(([name, lane], index) => {
      const top = index * LANE_HEIGHT_PX + 1;
      context.fillStyle = getThemeColour("muted");
      context.fillText(truncateText(name, 16), 0, top + 10, LABEL_WIDTH_PX - 8);
      drawRectangle(getThemeColour("raised"), LABEL_WIDTH_PX, top, width, LANE_HEIGHT_PX - 3);
      for (const { sample, startS, endS } of lane) {
        const left = getX(startS), segmentWidth = Math.max(getX(endS) - left, 1);
        if (sample.jammed) drawRectangle(getPowerColour(sample.i0_n0_db), left, top, segmentWidth, LANE_HEIGHT_PX - 3);
        else drawRectangle(getThemeColour("clear"), left, top + 4, segmentWidth, 3);
      }
    });
    this.drawAxis(context, getX, width, bottom);
    if (this.selectedS != null) drawRectangle(getThemeColour("text"), getX(this.selectedS) - 1, 0, 2, bottom);
  }

  drawAxis(context, getX, width, bottom) {
    const minStepS = (this.durationS * 85) / (width - LABEL_WIDTH_PX);
    const stepsS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 43200];
    const stepS = stepsS.find((candidateS) => candidateS >= minStepS) ?? Math.ceil(minStepS / 86400) * 86400;
    context.fillStyle = getThemeColour("muted");
    for (let timeS = Math.ceil(this.startS / stepS) * stepS; getX(timeS) < width - 52; timeS += stepS) {
      const label = stepS < 86400 ? formatTime(timeS).slice(0, stepS < 60 ? 8 : 5) : formatDate(timeS);
      context.fillRect(getX(timeS), bottom, 1, 16);
      context.fillText(label, getX(timeS) + 5, bottom + 15);
    }
  }
}
