const PREVIEW_DELAY_MS = 200;
const SEARCH_DELAY_MS = 150;
let requestQueue = Promise.resolve();
let previewTimer;
let searchTimer;

// One request at a time, so that decisions are stored in the order in which they were made.
function enqueueRequest(send, onError) {
  requestQueue = requestQueue.then(send).catch(onError);
}

function updateScene(reply) {
  const scene = internScene(reply);
  redrawScene(scene);
  if (scene === view.selected) showDetails(scene);
}

// `createBody` runs when the earlier requests have finished, so it sees their effect.
function saveChange(action, createBody, { edge, unsavedText } = {}) {
  const scene = view.selected;
  if (!scene || scene.isHit || !(isServed || (isPackage && action === "decide"))) return;
  showStatus("Saving…");
  enqueueRequest(async () => {
    updateScene(await backend.saveChange(scene, action, createBody(scene)));
    if (edge && scene === view.selected) loadVideo(scene, edge === "in" ? scene.start : getLastFrameTime(scene));
    if (isPackage) return showFeedbackState();
    refreshTotals();
    return showStatus("Saved");
  }, (error) => {
    showStatus("Not saved", true);
    showAlert(`Not saved (${scene.title.name}, ${scene.in}): ${error.message}${unsavedText ? `. The comment was: ${unsavedText}` : ""}`);
    if (scene === view.selected) requestJson(`/scenes/${scene.id}`).then(updateScene, () => {});
  });
}

const decide = (fields, options) => saveChange("decide", () => fields, options);
const moveEdge = (edge, unit, later) => saveChange("move", () => ({ edge, unit, later }), { edge });

function toggleVerdict(verdict) {
  saveChange("decide", (scene) => {
    if (scene.verdict === verdict) return { verdict: "open" };
    if (scene.rejected && verdict === "keep") throw new Error("restore this scene before keeping it");
    return { verdict };
  });
}

function selectScene(scene) {
  const isSame = scene === view.selected;
  if (!isSame) submitComment();
  view.selected = scene;
  markSelected();
  if (isSame) return scene && showDetails(scene);
  clearTimeout(previewTimer);
  setVideoUrl("");
  byId("inspector").replaceChildren(...(scene ? [player.video, createElement("", {}, panels.controls, commentSection, panels.details)] : []));
  if (!scene) return undefined;
  byId("list").querySelector("article[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  showDetails(scene);
  player.video.poster = scene.poster || "";
  // The delay avoids encoding a preview for each scene that the curator only passes.
  previewTimer = setTimeout(() => player.url || loadVideo(scene, scene.start), isServed ? PREVIEW_DELAY_MS : 0);
  return undefined;
}

async function moveSelection(offset) {
  const index = view.rows.indexOf(view.selected) + offset;
  if (index >= view.rows.length) await loadNextPage();
  selectScene(view.rows[index] || view.selected);
}

// Keyed by physical key code, with letters also by character, to work in any keyboard layout.
const KEY_ACTIONS = {
  ArrowDown: () => moveSelection(1),
  ArrowUp: () => moveSelection(-1),
  Space: togglePlay,
  Slash: () => byId("search").focus(),
  KeyK: () => toggleVerdict("keep"),
  KeyA: addSelectedHit,
  KeyC: () => commentInput.focus(),
  KeyD: () => toggleVerdict("drop"),
  BracketLeft: (shift) => moveEdge("in", shift ? "shot" : "frame", false),
  BracketRight: (shift) => moveEdge("in", shift ? "shot" : "frame", true),
  Comma: (shift) => moveEdge("out", shift ? "shot" : "frame", false),
  Period: (shift) => moveEdge("out", shift ? "shot" : "frame", true),
};
for (const rating of [0, 1, 2, 3, 4, 5]) KEY_ACTIONS[`Digit${rating}`] = KEY_ACTIONS[`Numpad${rating}`] = () => decide({ rating });

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("exporting").open) return;
  if (event.target.matches("input, select")) {
    if (!event.isComposing && (event.key === "Escape" || event.key === "Enter")) event.target.blur();
    return;
  }
  const action = KEY_ACTIONS[`Key${event.key.toUpperCase()}`] || KEY_ACTIONS[event.code];
  if (!action || (event.code === "Space" && event.target.matches("button, video"))) return;
  event.preventDefault();
  document.activeElement.blur();
  action(event.shiftKey);
});
// A button that keeps the focus after a mouse click would take the next Space.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

function onScrolledToEnd(id, callback) {
  byId(id).addEventListener("scroll", ({ target }) => {
    if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) callback();
  });
}

function showKeyHints() {
  const deciding = { K: "Keep", D: "Drop", "1–5": "Rate", C: "Comment" };
  const trimming = { "[ ]": "In point", ", .": "Out point", Shift: "By shot", A: "Add hit" };
  const hints = { "↑ ↓": "Scene", Space: "Play", ...(canDecide && deciding), ...(isServed && trimming), "/": "Search" };
  byId("keys").append(...Object.entries(hints).map(([key, label]) => createElement("span", {}, createElement("kbd", {}, key), label)));
}

async function initializePage() {
  byId("search").addEventListener("input", () => {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(() => (view.scope === REPORT ? selectScope(EVERY) : showList()), SEARCH_DELAY_MS);
  });
  for (const id of ["filter", "sort"]) {
    byId(id).addEventListener("change", (event) => { event.target.blur(); showList(); });
  }
  onScrolledToEnd("list", loadNextPage);
  onScrolledToEnd("navigation", loadMoreTitles);
  showKeyHints();
  document.body.dataset.mode = (isServed && "served") || (isPackage ? "package" : "index");
  if (isPackage) return initializePackage();
  if (isServed) initializeTransfer();
  if (!isServed) showStatus("To keep, rate and trim scenes, run funnyscenes-edge review on this directory.");
  if (!isServed && titlesByContent.size < library.totals.titles) {
    library.problems.unshift(`This file has ${titlesByContent.size} of ${pluralize(library.totals.titles, "title")}: those with kept scenes, then the best. funnyscenes-edge review shows them all.`);
  }
  byId("navigation").append(createElement("h3", {}, "All titles"), createScopeButton(BEST), createScopeButton(EVERY, library.totals.scenes));
  if (isServed) byId("navigation").append(createScopeButton(REPORT));
  await loadMoreTitles();
  if (!view.query) await selectScope(library.totals.titles === 1 ? navigation.titles[0] : BEST);
  return undefined;
}

initializePage();
