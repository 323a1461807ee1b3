const CURVE_LABELS = { laughter: "Laughter", humor: "Humour", distress: "Distress" };
const SIGNAL_STYLES = {
  laughter_mean: ["Laughter, mean", "laughter"],
  laughter_share: ["Laughter, share of time", "laughter"],
  text_humor: ["Humour in the dialogue", "humor"],
};

function createSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// `analyzed` has a digit for each part too: the fraction that the audio models have processed.
function createCurve(digits, tone, analyzed = "") {
  const bars = [...digits].map((digit) => `V${9 - digit}h1`).join("");
  const gaps = [...analyzed.matchAll(/[0-4]+/g)].map((run) =>
    createSvg("rect", { class: "unanalyzed", x: run.index, width: run[0].length, height: 9 }));
  return createSvg("svg", { viewBox: `0 0 ${Math.max(digits.length, analyzed.length)} 9`, preserveAspectRatio: "none", class: tone },
    ...gaps, createSvg("path", { d: `M0 9${bars}V9z` }));
}

function createTitleChart(title) {
  const toPercent = (seconds) => `${(100 * seconds) / title.duration}%`;
  const { analyzed = "" } = title.overview;
  const blocks = title.scenes.map((scene) =>
    createElement(`button.${getState(scene)}`, {
      "data-scene": scene.id,
      style: `left:${toPercent(scene.start)};width:${toPercent(scene.end - scene.start)}`,
      title: `${scene.in}, score ${scene.score.toFixed(2)}`,
      onclick: () => selectScene(scene),
    }, scene.rank));
  const ticks = [0, 1, 2, 3, 4].map((quarter) => createElement("span", {}, formatClock((title.duration * quarter) / 4)));
  return createElement(".chart", {},
    Object.entries(CURVE_LABELS).flatMap(([key, label]) =>
      [createElement("span", {}, label), createCurve(title.overview[key] || "0", key, key === "humor" ? "" : analyzed)]),
    createElement("span", {}, "Scenes"), createElement(".track", {}, blocks),
    createElement("span"), createElement(".ruler", {}, ticks),
    /[0-4]/.test(analyzed) && [createElement("span"), createElement("span.legend", {}, "Audio not analysed")]);
}

function createSignalBars(scene) {
  const bars = Object.entries(scene.signals).map(([name, value]) =>
    [...(SIGNAL_STYLES[name] || [capitalize(name.replaceAll("_", " ")), "brevity"]), value]);
  return createElement(".signals", {}, bars.flatMap(([label, tone, value]) => [
    createElement("span.dim", {}, label),
    createElement(`.bar.${tone}`, { style: `--share:${100 * value}%` }),
    createElement("span.code", {}, value.toFixed(2)),
  ]));
}
