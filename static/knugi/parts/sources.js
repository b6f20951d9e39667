"use strict";
// The server takes only small form fields, but large files.
for (const box of document.querySelectorAll("textarea[data-as-file]")) {
  box.form.addEventListener("formdata", ({ formData }) => {
    if (box.value.length > 500_000) formData.set(box.name, new Blob([box.value]), "pasted.txt");
  });
}
