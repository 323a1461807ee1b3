"use strict";
// Names and dialogue reach the page only as text nodes and attribute values, through `createElement`.

const byId = (id) => document.getElementById(id);

function createElement(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  element.append(...filterPresent(children));
  return element;
}

const filterPresent = (items) => items.flat().filter((item) => item || item === 0);
const pluralize = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const capitalize = (text) => text[0].toUpperCase() + text.slice(1);
const createRandomId = () => Math.random().toString(36).slice(2);
const getState = (scene) => (scene.rejected ? "rejected" : scene.verdict);

function formatClock(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const pad = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  const lead = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${pad(minutes % 60)}`;
  return `${lead}:${pad(whole % 60)}`;
}

function showStatus(message, failed = false) {
  byId("status").textContent = message;
  byId("status").className = failed ? "failed" : "";
}

// Unlike a status message, an alert stays until the curator dismisses it.
function showAlert(message) {
  const dismiss = createElement("button.push", { onclick: () => alert.remove() }, "Dismiss");
  const alert = createElement(".row", {}, createElement("span", {}, message), dismiss);
  byId("alerts").append(alert);
}
