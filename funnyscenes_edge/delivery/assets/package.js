// A sign-off package has no server: feedback stays in this browser until it is saved as a file.
const STORAGE_KEY = `funnyscenes-edge/${library.package?.id}`;
// `scenes` maps a scene's id to the fields that the reviewer has set, deleted comments included.
const feedback = { reviewer: "", scenes: {}, isSaved: true };

function storeFeedback() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(feedback));
  } catch {
    // Storage is disabled or full. The `beforeunload` prompt still guards unsaved feedback.
  }
}

function restoreFeedback() {
  try {
    Object.assign(feedback, JSON.parse(localStorage.getItem(STORAGE_KEY)));
  } catch {
    // Storage is disabled, so there is nothing to restore.
  }
  for (const scene of scenesById.values()) applyFeedback(scene);
  byId("reviewer").value = feedback.reviewer;
  showFeedbackState();
}

function applyFeedback(scene) {
  const { verdict = "open", rating = 0, comments = [] } = feedback.scenes[scene.id] || {};
  const visible = comments.filter((comment) => comment.text).sort((a, b) => a.time - b.time);
  return Object.assign(scene, { verdict, rating, comments: visible, filters: ["all", verdict] });
}

function recordFeedback(scene, { comments = [], ...fields }) {
  const previous = feedback.scenes[scene.id] || { comments: [] };
  const commentsById = new Map([...previous.comments, ...comments].map((comment) => [comment.id, comment]));
  feedback.scenes[scene.id] = { ...previous, ...fields, comments: [...commentsById.values()] };
  feedback.isSaved = false;
  storeFeedback();
  return applyFeedback(scene);
}

function showFeedbackState() {
  const decidedCount = [...scenesById.values()].filter((scene) => scene.verdict !== "open").length;
  showStatus(`${decidedCount} of ${scenesById.size} decided${feedback.isSaved ? "" : " · not saved to a file yet"}`);
}

async function saveFeedbackFile() {
  submitComment();
  await requestQueue;
  const reviewer = byId("reviewer").value.trim();
  if (!reviewer) {
    byId("reviewer").focus();
    return showStatus("Enter your name, then save.", true);
  }
  const scenes = Object.entries(feedback.scenes).map(([id, fields]) => ({ ...fields, reference: scenesById.get(id).reference }));
  const { id, format } = library.package;
  const file = { feedback_format: format, package: id, reviewer, saved_at: new Date().toISOString(), scenes };
  // An undecodable file name holds lone surrogates, which are not valid in JSON.
  const text = JSON.stringify(file, (_, value) => (typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value));
  const name = `feedback-${reviewer.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")}.json`;
  createElement("a", { href: URL.createObjectURL(new Blob([text], { type: "application/json" })), download: name }).click();
  feedback.isSaved = true;
  storeFeedback();
  return showStatus(`Saved ${name} to your downloads. Send that file to the editor.`);
}

function initializePackage() {
  document.title = "Scenes for sign-off";
  for (const option of [...byId("filter").options]) {
    if (!["all", "open", "keep", "drop"].includes(option.value)) option.remove();
  }
  byId("reviewer").maxLength = library.package.maxReviewerLength;
  byId("reviewer").addEventListener("input", ({ target }) => { feedback.reviewer = target.value; storeFeedback(); });
  byId("save").addEventListener("click", saveFeedbackFile);
  // Another tab with this package has stored feedback, which this one must not overwrite.
  window.addEventListener("storage", ({ key }) => {
    if (key !== STORAGE_KEY) return;
    restoreFeedback();
    view.rows.forEach(updateScene);
  });
  window.addEventListener("beforeunload", (event) => {
    if (!feedback.isSaved || commentInput.value) event.preventDefault();
  });
  restoreFeedback();
  return selectScope({ ...EVERY, name: document.title, hint: "Keep, drop, rate and comment. Then enter your name, save your feedback, and send the file to the editor." });
}
