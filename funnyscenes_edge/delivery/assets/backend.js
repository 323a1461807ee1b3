// Titles and scenes come from the server, or on disk from the data embedded in the page.
const library = JSON.parse(byId("library").textContent);
const isServed = !library.embedded;
const isPackage = Boolean(library.package);
const canDecide = isServed || isPackage;
const PAGE_SIZE = 40;
const REJECTED_CATEGORY = 2;
const titlesByContent = new Map();
const scenesById = new Map();

// There is one object for each title and scene, so every view sees an update.
function intern(objects, key, fields) {
  if (!objects.has(key)) objects.set(key, {});
  return Object.assign(objects.get(key), fields);
}

const internTitle = (title) => intern(titlesByContent, title.content, title);
const internScene = (scene) => intern(scenesById, scene.id, { ...scene, title: titlesByContent.get(scene.content) });

function internReply({ titles, scenes, ...rest }) {
  return { titles: titles.map(internTitle), scenes: scenes.map(internScene), ...rest };
}

async function requestJson(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => { throw new Error("the review server is not running"); });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error || response.statusText);
  return reply;
}

const serverBackend = {
  listTitles: async (offset) => (await requestJson(`/titles?offset=${offset}`)).map(internTitle),
  listTitleScenes: async (title) => internReply(await requestJson(`/titles/${title.content}`)).scenes,
  findPage: async (query) => internReply(await requestJson(`/scenes?${new URLSearchParams(query)}`)),
  saveChange: (scene, action, body) => requestJson(`/scenes/${scene.id}/${action}`, body),
};

// Makes a search ignore letter case, accents and quotation marks.
const foldText = (text) => text.toLowerCase().normalize("NFKD").replace(/[\p{Mn}\p{Quotation_Mark}`ʼ]/gu, "");

function createEmbeddedBackend() {
  const { titles, scenes } = internReply(library.embedded);
  titles.forEach((title, index) => { title.index = index; });
  if (!isPackage) scenes.sort((a, b) => b.score - a.score);
  const getSearchText = (scene) => foldText(`${scene.title.path} ${scene.lines.map((line) => line[1]).join(" ")}`);

  function findPage({ scope, filter, search, sort, cursor }) {
    const words = foldText(search).split(/\s+/).filter(Boolean);
    const isLibrary = !titlesByContent.has(scope);
    let rows = scenes.filter((scene) => (isLibrary || scene.content === scope)
      && scene.filters.includes(filter) && words.every((word) => getSearchText(scene).includes(word)));
    if (isLibrary && filter === "all" && !words.length) {
      const seen = new Set();
      if (scope === "best") rows = rows.filter((scene) => scene.exportable && !seen.has(scene.title) && seen.add(scene.title));
      rows = rows.filter((scene) => !scene.duplicate);
    }
    if (!isPackage) rows.sort((a, b) => a.category - b.category || (sort === "time" && a.title.index - b.title.index) || a.sortKeys[sort] - b.sortKeys[sort]);
    const end = Number(cursor) + PAGE_SIZE;
    return { scenes: rows.slice(end - PAGE_SIZE, end), total: rows.length, cursor: end < rows.length ? end : null };
  }

  return {
    listTitles: (offset) => titles.slice(offset),
    listTitleScenes: (title) => scenes.filter((scene) => scene.title === title),
    findPage,
    saveChange: (scene, _, body) => recordFeedback(scene, body),
  };
}

const backend = isServed ? serverBackend : createEmbeddedBackend();
