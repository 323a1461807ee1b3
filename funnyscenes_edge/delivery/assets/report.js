const REPORT = { content: "report", name: "Scan report" };
const REPORT_PAGE_SIZE = 200;
const STATUS_TONES = { failed: "distress", partial: "laughter", skipped: "plain", ok: "kept" };

function createReportRow(row) {
  const notes = filterPresent([row.message, row.warnings.filter((warning) => !row.message.includes(warning))]);
  return createElement("tr", {},
    createElement("td", {}, createTag(STATUS_TONES[row.status], row.status)),
    createElement("td", {}, row.file, notes.map((note) => createElement("p.dim", {}, note))),
    createElement("td.code", {}, row.scene_count), createElement("td.code", {}, row.rejected_count));
}

function createReport(rows) {
  const statuses = Object.keys(STATUS_TONES);
  const groups = statuses.map((status) => rows.filter((row) => row.status === status));
  const remaining = groups.flat();
  const body = createElement("tbody");
  const moreButton = createElement("button", { onclick: appendRows }, "Show more");

  function appendRows() {
    body.append(...remaining.splice(0, REPORT_PAGE_SIZE).map(createReportRow));
    moreButton.hidden = !remaining.length;
  }

  appendRows();
  const createLink = (name, label) => createElement("a", { href: `/${name}`, download: name }, label);
  return [
    createElement("h2", {}, REPORT.name),
    createElement(".row.wrap.dim", {},
      statuses.map((status, index) => `${groups[index].length} ${status}`).join(" · "),
      createElement("span.push", {}, "Download ", createLink("report.csv", "CSV"), " or ", createLink("report.jsonl", "JSON lines"))),
    createElement("table", {},
      createElement("thead", {}, createElement("tr", {}, ["Status", "File", "Scenes", "Rejected"].map((name) => createElement("th", {}, name)))), body),
    moreButton,
  ];
}

async function showReport() {
  const query = {};
  Object.assign(view, { query, cursor: null, rows: [] });
  selectScene(undefined);
  try {
    const rows = await requestJson("/report");
    if (query === view.query) byId("list").replaceChildren(...createReport(rows));
  } catch (error) {
    showStatus(`Not loaded: ${error.message}`, true);
  }
}
