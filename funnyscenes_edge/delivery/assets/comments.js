// The input is outside the redrawn sections, so that a reply from the server cannot clear a draft.
const commentInput = createElement("input", {
  id: "comment", type: "text", dir: "auto", maxlength: library.maxCommentLength, autocomplete: "off",
  placeholder: "Comment on this frame", "aria-label": "Comment",
  onfocus: () => player.video.pause(),
  onkeydown: (event) => event.key === "Enter" && !event.isComposing && submitComment(),
});
const commentList = createElement(".comments");
const commentSection = createElement("section", {}, createElement("h3", {}, "Comments"), commentList,
  canDecide && createElement(".row", {}, commentInput, createElement("button", { onclick: submitComment }, "Add comment")));

function submitComment() {
  const text = commentInput.value.trim();
  commentInput.value = "";
  if (text) decide({ comments: [{ id: createRandomId(), time: getCurrentFrameTime(), text }] }, { unsavedText: text });
}

function showComments(scene) {
  commentSection.hidden = Boolean(scene.isHit) || !(canDecide || scene.comments.length);
  commentList.replaceChildren(...(scene.isHit ? [] : scene.comments).map(({ id, time, timecode, by, text }) =>
    createElement(".line.finding.comment", { onclick: () => loadVideo(scene, time) },
      createElement("span.code.dim", {}, timecode || formatClock(time - scene.start)),
      createElement("span", { dir: "auto" }, by && createElement("b", {}, `${by}: `), text),
      canDecide && createElement("button.remove", {
        "aria-label": "Delete comment",
        onclick: (event) => { event.stopPropagation(); decide({ comments: [{ id, time, text: "" }] }); },
      }, "×"))));
}
