// What every form of the console gets: a double click sends it once, and unsaved edits are never dropped in silence.
"use strict";

// The forms that hold what is not saved: typed on this page, or sent and refused. A list's ticks are no edits.
function editedForms() {
  function isEdited(control) {
    if (["checkbox", "radio"].includes(control.type)) return control.checked !== control.defaultChecked;
    if (control.options) {
      const preset = [...control.options].find((option) => option.defaultSelected) ?? control.options[0];
      return control.value !== (preset?.value ?? "");
    }
    return "defaultValue" in control && control.value !== control.defaultValue;
  }
  return [...document.querySelectorAll(".with-sidebar form[method=post]:not(#changelist-form)")].filter(
    (form) => form.querySelector("[data-unsaved], .errorlist") || [...form.elements].some(isEdited),
  );
}

{
  const notice = document.querySelector("#unsaved");
  let isSubmitting = false;

  // The server would act once anyway. But after a login or a new password, the second request would be refused.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button, input")?.type === "submit") event.preventDefault();
  });

  // A page that Back brings out of the browser's memory is meant to be sent anew.
  addEventListener("pageshow", (event) => {
    isSubmitting = false;
    if (!event.persisted) return;
    for (const id of document.querySelectorAll("[name=_form_id]")) {
      id.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
    }
  });

  document.addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    const others = editedForms().filter((form) => form !== event.target);
    const emptied = [...event.target.elements].filter((control) => control.defaultValue && !control.value.trim());
    const questions = [
      others.length && notice.dataset.question,
      event.target.dataset.confirm,
      event.submitter?.dataset.confirm,
      ...emptied.map((control) => control.dataset.confirmEmptied),
    ].filter(Boolean);
    isSubmitting = questions.every((question) => confirm(question));
    if (isSubmitting) keepEdits(others);
    else event.preventDefault();
  });

  // A link, a reload, or closing the tab.
  addEventListener("beforeunload", (event) => {
    if (!isSubmitting && editedForms().length) event.preventDefault();
    isSubmitting = false;
  });

  // What the user can edit, and the stored values that the server compares it with.
  const keptControls = (form) =>
    [...form.querySelectorAll("input, select, textarea")].filter(
      ({ name, type }) => name.endsWith("-seen") || !["hidden", "password", "file", "submit"].includes(type),
    );
  const isBox = (control) => ["checkbox", "radio"].includes(control.type);
  // Two renderings of a form are alike if they have the same controls, on the same screen.
  const shapeOf = (form) =>
    JSON.stringify([
      location.pathname,
      form.getAttribute("action"),
      keptControls(form).map((control) => [control.name, isBox(control) && control.value]),
    ]);

  // If the button leads back to this screen, the other forms get their edits back. So each can be saved in turn.
  function keepEdits(forms) {
    const valuesOf = (form) => keptControls(form).map((control) => (isBox(control) ? control.checked : control.value));
    if (forms.length) sessionStorage.edits = JSON.stringify(forms.map((form) => [shapeOf(form), valuesOf(form)]));
  }

  const kept = new Map(JSON.parse(sessionStorage.edits ?? "[]"));
  delete sessionStorage.edits;
  for (const form of document.forms) {
    const values = kept.get(shapeOf(form));
    if (!values) continue;
    keptControls(form).forEach((control, i) => (control[isBox(control) ? "checked" : "value"] = values[i]));
    notice.hidden = false;
  }
}
