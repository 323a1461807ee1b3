// Hits in the titles' whole transcripts, and scenes that are added from a hit or from two times.
async function findHits(query) {
  showStatus("Searching…");
  const { titles, hits, warnings } = await requestJson(`/search?${new URLSearchParams({ query })}`)
    .catch((error) => ({ titles: [], hits: [], warnings: [`Not searched: ${error.message}`] }));
  showStatus("");
  titles.forEach(internTitle);
  const scenes = hits.map((hit) => ({ ...hit, isHit: true, id: createRandomId(), title: titlesByContent.get(hit.content) }));
  return { scenes, cursor: null, warnings };
}

function createSearchTabs(sceneCount, showsHits) {
  const createTab = (label, isHits) => createElement("button", {
    role: "tab", "aria-selected": isHits === showsHits, onclick: () => { view.prefersHits = isHits; showList(); },
  }, label);
  return createElement(".row.tabs", { role: "tablist" }, createTab(`In scenes (${sceneCount})`, false), createTab("In all dialogue", true));
}

function createHitRow(hit) {
  return createElement("article.scene.hit", { "data-scene": hit.id, onclick: () => selectScene(hit) },
    createElement(".about", {},
      createElement(".row.dim", {},
        createElement("span.clipped", { title: hit.title.source }, hit.title.name), createElement("span.code", {}, hit.timecode)),
      createElement("p.punch", { dir: "auto" }, hit.isCaption && [createTag("plain", "Shot"), " "], hit.text)));
}

function showHitDetails(hit) {
  panels.controls.replaceChildren(createElement("section", {},
    createHeading(hit.title, hit.timecode),
    createElement("p", { dir: "auto" }, hit.text),
    createElement(".row", {}, createElement("button.primary", { onclick: addSelectedHit }, "Add as a scene"))));
  panels.details.replaceChildren();
}

async function requestNewScene(title, action, body) {
  const reply = await requestJson(`/titles/${title.content}/${action}`, body);
  const scene = internScene(reply);
  showStatus(scene.rejected ? "Added, but the guardrail rejects it" : "Added and kept", scene.rejected);
  refreshTotals();
  backend.listTitleScenes(title).then((scenes) => showSceneCount(title, scenes.filter((item) => !item.rejected).length), () => {});
  return scene;
}

function addSelectedHit() {
  const hit = view.selected;
  if (!hit?.isHit || hit.isAdding) return;
  hit.isAdding = true;
  showStatus("Finding clean edges and checking the scene…");
  requestNewScene(hit.title, "add-hit", { start: hit.start, end: hit.end }).then((scene) => {
    if (!view.rows.includes(hit)) return;
    // Two hits can lie in one scene, which is then listed once.
    const replacement = view.rows.includes(scene) ? [] : [scene];
    findRow(hit).replaceWith(...replacement.map(createRow));
    view.rows.splice(view.rows.indexOf(hit), 1, ...replacement);
    if (view.selected === hit) selectScene(scene);
  }, (error) => {
    hit.isAdding = false;
    showStatus("Not added", true);
    showAlert(`Not added (${hit.title.name}, ${hit.timecode}): ${error.message}`);
  });
}

function createAddForm(title) {
  const createInput = (label) => createElement("input.time", { type: "text", placeholder: label, "aria-label": label, title: "Seconds, M:SS or a timecode", autocomplete: "off" });
  const [start, end] = ["Start", "End"].map(createInput);
  const button = createElement("button", { onclick: addRange }, "Add scene");
  end.addEventListener("keydown", (event) => event.key === "Enter" && button.click());

  async function addRange() {
    button.disabled = true;
    showStatus("Finding clean edges and checking the scene…");
    try {
      const scene = await requestNewScene(title, "add", { start: start.value, end: end.value });
      if (view.scope !== title) return;
      await showList();
      selectScene(scene);
    } catch (error) {
      showStatus(`Not added: ${error.message}`, true);
    } finally {
      button.disabled = false;
    }
  }

  return createElement(".row.wrap.add", {}, start, end, button);
}
