const BEST = { content: "best", name: "Best of each title" };
const EVERY = { content: "every", name: "Every scene" };
const CATEGORY_LABELS = ["With an audience", "Without an audience", "Rejected"];
// `query` identifies the current list: a reply for another one is discarded.
const view = { scope: BEST, query: null, rows: [], cursor: null, pendingPage: null, selected: null, prefersHits: false };
const navigation = { titles: [], isLoading: false };

const isTitleScope = () => titlesByContent.has(view.scope.content);
const findRow = (scene) => byId("list").querySelector(`article[data-scene="${CSS.escape(scene.id)}"]`);
const createTag = (tone, text) => createElement(`span.tag.${tone}`, {}, text);

function getGroupLabel(scene) {
  if (isPackage) return "Scenes";
  if (scene.isHit) return "Best matches";
  return isTitleScope() && scene.category !== REJECTED_CATEGORY ? "Scenes" : CATEGORY_LABELS[scene.category];
}

function createTags(scene) {
  return createElement(".tags", {},
    scene.verdict === "keep" && createTag("kept", "Kept"),
    scene.verdict === "drop" && createTag("plain", "Dropped"),
    scene.comments.length > 0 && createTag("humor", pluralize(scene.comments.length, "comment")),
    scene.violations.filter((violation) => !violation.pending).map((violation) =>
      createTag("distress", `${violation.overruled ? "Restored" : "Rejected"}: ${violation.detail}`)),
    scene.laughs > 0 && createTag("laughter", pluralize(scene.laughs, "laugh")),
    scene.funnyDialogue && createTag("humor", "Funny dialogue"),
    [...new Set(scene.flags.map((flag) => flag.kind))].map((kind) => createTag("distress", capitalize(kind))),
    scene.trimmed && createTag("plain", "Trimmed"),
    scene.listed === false && createTag("plain", scene.added ? "Added" : "No longer listed"),
    scene.duplicate && createTag("plain", "Also in another version"));
}

function createRow(scene) {
  if (scene.isHit) return createHitRow(scene);
  const punchline = scene.lines[scene.punchline];
  return createElement(`article.scene.${getState(scene)}`, { "data-scene": scene.id, onclick: () => selectScene(scene) },
    createElement("img", { src: scene.poster, alt: "", loading: "lazy" }),
    createElement(".about", {},
      createElement(".row.dim", {},
        !isTitleScope() && createElement("span.clipped", { title: scene.title.source }, scene.title.name),
        createElement("span.code", {}, `${scene.in} · ${formatClock(scene.end - scene.start)}`)),
      createElement(`p.punch.clipped${punchline ? "" : ".dim"}`, {}, punchline ? `“${punchline[1]}”` : "No dialogue"),
      createTags(scene)),
    createElement(".figure", {},
      !isPackage && createElement(".score", {}, scene.score.toFixed(2)), createElement(".stars", {}, "★".repeat(scene.rating))));
}

function appendPage({ scenes, cursor }) {
  view.cursor = cursor;
  for (const scene of scenes.filter((candidate) => !view.rows.includes(candidate))) {
    const previous = view.rows.at(-1);
    if (!previous || getGroupLabel(previous) !== getGroupLabel(scene)) byId("list").append(createElement("h3", {}, getGroupLabel(scene)));
    byId("list").append(createRow(scene));
    view.rows.push(scene);
  }
}

function loadNextPage() {
  const { query, cursor } = view;
  if (!cursor) return undefined;
  view.pendingPage ??= Promise.resolve(backend.findPage({ ...query, cursor }))
    .then((page) => query === view.query && appendPage(page), (error) => showStatus(`Not loaded: ${error.message}`, true))
    .finally(() => { view.pendingPage = null; });
  return view.pendingPage;
}

async function showList() {
  const { scope } = view;
  if (scope === REPORT) return showReport();
  const query = { scope: scope.content, filter: byId("filter").value, search: byId("search").value, sort: byId("sort").value };
  Object.assign(view, { query, cursor: null });
  const isSearch = isServed && query.search.trim() !== "";
  view.prefersHits &&= isSearch;
  let page;
  let hitPage;
  try {
    if (isTitleScope()) scope.scenes = await backend.listTitleScenes(scope);
    page = await backend.findPage({ ...query, cursor: "" });
    if (isSearch && (view.prefersHits || !page.total)) hitPage = await findHits(query.search);
  } catch (error) {
    return showStatus(`Not loaded: ${error.message}`, true);
  }
  if (query !== view.query) return undefined;
  const summary = [pluralize(page.cursor ? page.total : page.scenes.length, "scene")];
  if (isTitleScope()) summary.push(formatClock(scope.duration), scope.source);
  byId("list").replaceChildren(...filterPresent([
    createElement("h2", {}, hitPage ? "All titles" : scope.name),
    createElement("p.dim.clipped", {}, hitPage ? pluralize(hitPage.scenes.length, "hit") : summary.join(" · ")),
    scope.hint && createElement("p.dim", {}, scope.hint),
    [...(scope.warnings || []), ...library.problems, ...(hitPage?.warnings || [])].map((warning) => createElement("p.warning", {}, warning)),
    !hitPage && isTitleScope() && createTitleChart(scope),
    !hitPage && isServed && isTitleScope() && createAddForm(scope),
    isSearch && createSearchTabs(page.total, Boolean(hitPage)),
    !(hitPage || page).scenes.length && createElement("p.empty", {},
      (hitPage && "Nothing was found.") || (scope.scenes?.length === 0 ? "No funny scenes were found." : "No scenes match.")),
  ]));
  byId("list").scrollTop = 0;
  view.rows = [];
  appendPage(hitPage || page);
  return selectScene(view.rows.includes(view.selected) ? view.selected : view.rows[0]);
}

function redrawScene(scene) {
  findRow(scene)?.replaceWith(createRow(scene));
  if (view.scope === scene.title) byId("list").querySelector(".chart")?.replaceWith(createTitleChart(scene.title));
  markSelected();
}

function markSelected() {
  for (const element of byId("list").querySelectorAll("[data-scene]")) {
    element.setAttribute("aria-selected", element.dataset.scene === view.selected?.id);
  }
}

function selectScope(scope) {
  view.scope = scope;
  for (const button of byId("navigation").querySelectorAll("button")) {
    button.setAttribute("aria-current", button.dataset.scope === scope.content);
  }
  return showList();
}

function createScopeButton(scope, count) {
  return createElement("button", {
    title: scope.path,
    "data-scope": scope.content,
    "aria-current": scope === view.scope,
    onclick: () => selectScope(scope),
  }, createElement("span.clipped", {}, scope.name), createElement("small.push", {}, count));
}

function showSceneCount(scope, count) {
  byId("navigation").querySelector(`[data-scope="${CSS.escape(scope.content)}"] small`)?.replaceChildren(count);
}

async function loadMoreTitles() {
  const { titles } = navigation;
  if (navigation.isLoading || titles.length >= library.totals.titles) return;
  navigation.isLoading = true;
  const getDirectoryLabel = (title) => title.path.split("/").slice(0, -1).join(" / ") || "Titles";
  try {
    for (const title of await backend.listTitles(titles.length)) {
      const label = getDirectoryLabel(title);
      if (!titles.length || label !== getDirectoryLabel(titles.at(-1))) byId("navigation").append(createElement("h3.clipped", {}, label));
      byId("navigation").append(createScopeButton(title, title.count));
      titles.push(title);
    }
  } finally {
    navigation.isLoading = false;
  }
}
