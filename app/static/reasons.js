// A fail with no reason or note waits for one more press: a reason saves it, and so does Enter.
"use strict";

(() => {
  // The button that gave the fail, for each form that is waiting.
  const waiting = new WeakMap();

  function fails(form, submitter) {
    if (submitter?.name === "value") return submitter.value === "fail";
    return Boolean(form.querySelector("[data-question] [value=fail]:checked"));
  }

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    const reasons = form.querySelector("[data-reasons]");
    if (!reasons || waiting.has(form) || !fails(form, submitter)) return;
    if (reasons.querySelector(":checked") || form.elements.note.value.trim()) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    waiting.set(form, submitter);
    reasons.classList.add("asked");
    reasons.querySelector("[data-if-unasked]").hidden = true;
    reasons.querySelector("[data-if-asked]").hidden = false;
    // Once the key has done its work: digits now choose a reason, and no longer a score.
    queueMicrotask(() => active?.querySelector("[value=fail]") || activate(null));
    document.activeElement.blur();
  }, true);

  document.addEventListener("change", ({ target }) => {
    if (target.name !== "reason" || !target.checked || !waiting.has(target.form)) return;
    target.form.requestSubmit(waiting.get(target.form));
  });

  document.addEventListener("keydown", (event) => {
    const form = document.querySelector("[data-reasons].asked")?.form;
    if (!form || event.key !== "Enter" || event.repeat) return;
    if (event.target.matches("a, button, summary, textarea") && !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if ("ready" in form.closest("#case").dataset) form.requestSubmit(waiting.get(form));
  }, true);
})();
