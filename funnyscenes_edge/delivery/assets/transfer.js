// The export dialog, and the import of a package's feedback file.
const EXPORT_POLL_INTERVAL_MS = 500;

function readExportRequest() {
  const form = new FormData(byId("export-options"));
  const getNumber = (name) => (form.get(name) ? Number(form.get(name)) : null);
  const flags = ["clips", "captions", "previews", "package"].map((name) => [name, form.has(name)]);
  return {
    ...Object.fromEntries(flags),
    top: form.get("selection") === "top" ? getNumber("top") : null,
    kept: form.get("selection") === "kept",
    timelines: form.getAll("timelines"),
    rendition: {
      duration: getNumber("duration"),
      aspect: form.get("aspect") || null,
      caption_font: form.get("caption_font") || null,
      caption_size: getNumber("caption_size"),
      caption_position: form.get("caption_position"),
    },
  };
}

// An aspect ratio or captions have no effect on timelines alone.
function selectClipsIfNeeded({ target, currentTarget: { elements } }) {
  const { clips, previews, package: signOff, captions, rendition } = readExportRequest();
  const isVideoOption = ["aspect", "captions"].includes(target.name) && (rendition.aspect || captions);
  if (isVideoOption && !(clips || previews || signOff)) elements.clips.checked = true;
}

// The export runs on the server, so it continues while the dialog or the page is closed.
async function followExport(body) {
  const output = byId("exported");
  byId("run").disabled = true;
  try {
    await requestQueue;
    let job = await requestJson("/export", body);
    for (;;) {
      const state = job.is_running ? `Working… ${pluralize(job.files.length, "file")} written` : job.files.length && "Finished";
      output.textContent = filterPresent([state || null, job.messages, job.files]).join("\n");
      byId("stop").hidden = !job.is_running;
      if (!job.is_running) break;
      await new Promise((resolve) => { setTimeout(resolve, EXPORT_POLL_INTERVAL_MS); });
      job = await requestJson("/export");
    }
  } catch (error) {
    output.textContent = `Not exported: ${error.message}`;
  }
  byId("run").disabled = false;
}

async function importFeedbackFiles({ target }) {
  const files = [...target.files];
  target.value = ""; // so that the same file can be chosen again
  await requestQueue;
  for (const file of files) {
    try {
      const { summary, warnings, problems } = await requestJson("/import", file);
      showStatus(summary);
      [...warnings, ...problems].forEach(showAlert);
    } catch (error) {
      showAlert(`Not imported (${file.name}): ${error.message}`);
    }
  }
  refreshTotals();
  showList();
}

function showTotals(totals) {
  const { kept, scenes } = Object.assign(library.totals, totals);
  showSceneCount(EVERY, scenes);
  byId("export").textContent = kept ? `Export ${kept} kept…` : "Export…";
}

const refreshTotals = () => requestJson("/totals").then(showTotals, () => {});

function initializeTransfer() {
  byId("export").addEventListener("click", () => {
    if (!library.totals.kept) byId("export-options").elements.selection.value = "top";
    byId("exporting").showModal();
    if (!byId("run").disabled) followExport();
  });
  byId("export-options").addEventListener("submit", (event) => { event.preventDefault(); followExport(readExportRequest()); });
  byId("export-options").addEventListener("change", selectClipsIfNeeded);
  byId("stop").addEventListener("click", () => requestJson("/export/stop", {}).catch(() => {}));
  byId("close").addEventListener("click", () => byId("exporting").close());
  byId("import").addEventListener("click", () => byId("feedback-file").click());
  byId("feedback-file").addEventListener("change", importFeedbackFiles);
  showTotals(library.totals);
}
