"use strict";
// DOM, formatting and colour helpers. All text enters the page through `createElement`, as text
// nodes, so a device name is never parsed as HTML.

const $ = (selector) => document.querySelector(selector);

function createElement(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

// Skips an unchanged panel, so that a refresh preserves a click in progress, focus and selection.
function updateChildren(parent, ...children) {
  const updated = createElement("div", {}, ...children);
  if (updated.innerHTML === parent.innerHTML) return;
  const focusIndex = [...parent.children].findIndex((child) => child.contains(document.activeElement));
  parent.replaceChildren(...updated.childNodes);
  parent.children[focusIndex]?.querySelector("button, a")?.focus({ preventScroll: true });
}

const parseTimeS = (timestamp) => Date.parse(timestamp) / 1000;
const formatTime = (timeS) => new Date(timeS * 1000).toISOString().slice(11, 19);
const formatDate = (timeS) => new Date(timeS * 1000).toISOString().slice(0, 10);
const formatCount = (count) => count.toLocaleString("en", { notation: count < 1e5 ? "standard" : "compact" });
const formatPlural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatDistance = (metres) => (metres < 1000 ? `${Math.round(metres)} m` : `${+(metres / 1000).toFixed(1)} km`);
const formatSentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const formatPosition = ({ lat, lon }) => `${lat.toFixed(5)}, ${lon.toFixed(5)}`;
const truncateText = (text, maxLength) => (text.length > maxLength ? text.slice(0, maxLength - 1) + "…" : text);
const hasPosition = (item) => item.lat != null;

function formatDuration(seconds) {
  if (seconds < 120) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

function formatAge(timestamp, nowS) {
  const ageS = nowS - parseTimeS(timestamp);
  return ageS < 60 ? "just now" : `${ageS < 120 ? "1 min" : formatDuration(ageS)} ago`;
}

const rootStyle = getComputedStyle(document.documentElement);
const getThemeColour = (name) => rootStyle.getPropertyValue(`--${name}`) || getThemeColour("idle");

// Lightness increases with power, so the scale is also readable without colour vision.
const COLOUR_RAMP = [[98, 76, 214], [184, 62, 176], [255, 84, 112], [255, 152, 64], [255, 216, 84]];
const MAX_RAMP_DB = 40;

function getPowerColour(powerDb) {
  const rampPosition = Math.min(Math.max(powerDb / MAX_RAMP_DB, 0), 0.999) * (COLOUR_RAMP.length - 1);
  const index = Math.floor(rampPosition);
  const interpolateChannel = (value, channel) =>
    Math.round(value + (COLOUR_RAMP[index + 1][channel] - value) * (rampPosition - index));
  return `rgb(${COLOUR_RAMP[index].map(interpolateChannel)})`;
}

// A sort key, by which a non-detection is weaker than any jammed sample.
const getSamplePowerDb = (sample) => (sample.jammed ? sample.i0_n0_db : -99);
