// `origin` is the source time at which the loaded file starts.
const player = { video: createElement("video", { preload: "auto" }), origin: 0, url: null };
const panels = { controls: createElement(""), details: createElement("") };
const CLIENT_ID = createRandomId();
const FRAME_TOLERANCE = 0.01;
const TRIM_BUTTONS = [["shot", false, "‹ Shot"], ["frame", false, "‹ Frame"], ["frame", true, "Frame ›"], ["shot", true, "Shot ›"]];

function seekTo(time) {
  // The middle of the frame, since a time on its edge can show the previous one.
  player.video.currentTime = Math.max(0, time - player.origin + 0.5 / view.selected.title.rate);
}

const getLastFrameTime = (scene) => scene.end - 1 / scene.title.rate;

function getCurrentFrameTime() {
  const scene = view.selected;
  if (!player.url) return scene.start;
  const { rate } = scene.title;
  return player.origin + Math.floor(player.video.currentTime * rate + FRAME_TOLERANCE) / rate;
}

function setVideoUrl(url) {
  if (url === player.url) return;
  player.url = url;
  player.video.controls = Boolean(url);
  if (url) player.video.src = url;
  else player.video.removeAttribute("src");
  player.video.load();
}

function loadVideo(scene, time) {
  if (!scene.video) return;
  player.origin = scene.videoStart;
  setVideoUrl(isServed ? `${scene.video}&client=${CLIENT_ID}` : scene.video);
  seekTo(time);
}

function togglePlay() {
  const { video } = player;
  const scene = view.selected;
  if (!scene?.video) return;
  if (!player.url) loadVideo(scene, scene.start);
  if (!video.paused) return video.pause();
  if (video.currentTime + player.origin >= getLastFrameTime(scene)) seekTo(scene.start);
  video.play().catch(() => {});
}

player.video.addEventListener("play", function stopAtOutPoint() {
  const scene = view.selected;
  const isPastEnd = () => player.video.currentTime + player.origin >= getLastFrameTime(scene);
  if (isPastEnd()) return;
  requestAnimationFrame(function checkPosition() {
    if (player.video.paused || scene !== view.selected) return;
    if (!isPastEnd()) return requestAnimationFrame(checkPosition);
    player.video.pause();
    seekTo(getLastFrameTime(scene));
  });
});

player.video.addEventListener("error", async () => {
  if (!isServed) return showStatus("The clip cannot be played.", true);
  const { url } = player;
  const reply = await fetch(url).then((response) => response.json()).catch(() => ({}));
  if (url === player.url) showStatus(`No preview: ${reply.error || "it cannot be played"}`, true);
});

function createFinding(scene, { state, tone, text, time, timecode, confidence }) {
  return createElement(".line.finding", { onclick: () => { loadVideo(scene, time); } },
    createElement("span.code.dim", {}, timecode),
    createElement("span", { dir: "auto" }, createTag(tone, state), " ", text),
    createElement("span.code.dim", { title: "Confidence" }, confidence ? `${Math.round(100 * confidence)}%` : ""));
}

function createFindings(scene) {
  const violations = scene.violations.map((violation) => ({
    ...violation,
    time: violation.start,
    text: `${capitalize(violation.reason)}: ${violation.detail}`,
    state: (violation.pending && "Checked on export") || (violation.overruled ? "Overruled" : "Rejected"),
    tone: violation.pending || violation.overruled ? "plain" : "distress",
  }));
  const flags = scene.flags.map((flag) => ({ ...flag, time: flag.at, text: `“${flag.word}”`, state: capitalize(flag.kind), tone: "laughter" }));
  return [...violations, ...flags].map((finding) => createFinding(scene, finding));
}

function createControls(scene) {
  const createButton = (selector, label, onclick, attributes) => createElement(selector, { onclick, ...attributes }, label);
  const createVerdictButton = (verdict, tone, label) =>
    createButton(`button.${tone}`, label, () => toggleVerdict(verdict), { "aria-pressed": scene.verdict === verdict });
  const createEdgeRow = (edge, label) => createElement(".row.edge", {},
    createElement("span.dim", {}, label), createElement("span.code", { id: `${edge}-point` }, scene[edge]), createElement("span.push"),
    TRIM_BUTTONS.map(([unit, later, text]) => createButton("button", text, () => moveEdge(edge, unit, later))));
  const shown = scene.violations.map((violation) => violation.detail);
  return [
    scene.rejected && createElement("p.dim", {}, "To export it, restore it or trim away its violations."),
    createElement(".row.wrap", {},
      createVerdictButton("keep", "kept", "Keep"), createVerdictButton("drop", "distress", "Drop"),
      scene.trimmed && createButton("button", "Reset trim", () => saveChange("reset", () => ({}), { edge: "in" })),
      scene.violations.some((violation) => !violation.overruled)
        && createButton("button", scene.rejected ? "Restore" : "Skip the check", () => decide({ restored: true, shown })),
      scene.violations.some((violation) => violation.overruled) && createButton("button", "Reject again", () => decide({ restored: false })),
      createElement("span.push", {}, [1, 2, 3, 4, 5].map((stars) => createButton(`button.star${stars <= scene.rating ? ".lit" : ""}`, "★",
        () => decide({ rating: stars === scene.rating ? 0 : stars }), { "aria-label": `Rate ${stars}` })))),
    ...(isServed ? [createEdgeRow("in", "In"), createEdgeRow("out", "Out")] : []),
  ];
}

function createVoteRow({ by, verdict, rating }) {
  return createElement(".row.vote", {}, createElement("span.clipped.dim", {}, by),
    verdict !== "open" && createTag(...(verdict === "keep" ? ["kept", "Kept"] : ["distress", "Dropped"])),
    createElement("span.stars", {}, "★".repeat(rating)));
}

function createHeading(title, timecodes) {
  const name = isPackage ? createElement("h2.clipped", {}, title.name)
    : createElement("h2.clipped.link", { title: title.source, onclick: () => selectScope(title) }, title.name);
  return createElement(".row", {}, name, createElement("span.code.dim.push", {}, timecodes));
}

function showDetails(scene) {
  showComments(scene);
  (scene.isHit ? showHitDetails : showSceneDetails)(scene);
}

function showSceneDetails(scene) {
  const lines = scene.lines.map(([start, text, laugh], index) =>
    createElement(`.line${index === scene.punchline ? ".punchline" : ""}`, { onclick: () => loadVideo(scene, start) },
      createElement("span.code.dim", {}, formatClock(start - scene.start)), createElement("span", { dir: "auto" }, text),
      index === scene.punchline ? createTag("laughter", "Punchline") : laugh && createTag("laughter", "Laugh")));
  const findings = createFindings(scene);
  const isRestored = scene.violations.some((violation) => violation.overruled);
  panels.controls.replaceChildren(createElement("section", {},
    createHeading(scene.title, `${scene.in} – ${scene.out}`),
    canDecide && createControls(scene), scene.votes?.map(createVoteRow)));
  panels.details.replaceChildren(...filterPresent([
    findings.length > 0 && createElement("section", {}, createElement("h3", {}, "Guardrail"), findings,
      isRestored && createElement("p.dim", {}, `Restored by ${scene.restoredBy}`)),
    !isPackage && createElement("section", {}, createElement("h3", {}, `Score ${scene.score.toFixed(2)}`), createSignalBars(scene)),
    lines.length > 0 && createElement("section.dialogue", {}, createElement("h3", {}, "Dialogue"), lines),
  ]));
}
