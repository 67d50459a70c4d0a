// The form that publishes files.

import { get } from "./api.js";
import { formDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { plural } from "./format.js";
import { form, submitButton } from "./forms.js";
import { shown } from "./names.js";
import { ownedProjects } from "./session.js";
import { fileNames, filePicker, publishOptions, tablePicker } from "./upload-fields.js";
import { UploadJob } from "./upload-job.js";
import { checkFits, checkReadable } from "./upload.js";
import { card, emptyState, padded, pageHeader } from "./widgets.js";

/** @typedef {import("./upload.js").Upload} Upload */

/** @type {import("./types.js").Page} */
export async function uploadPage({ me, query, signal }) {
  const header = pageHeader("Upload", {
    about: "Publishes files as one commit: all of their rows, or none.",
  });
  const projects = ownedProjects(me);
  if (projects.length === 0) {
    const why = "Only a project's data owners can publish its tables.";
    return [header, h("div", { class: "card" }, emptyState("upload", "You own no project", why))];
  }
  const target = tablePicker(projects, await get("/v1/tables", signal), query);
  const idle = card("Progress", {}, emptyState("upload", "Nothing is being uploaded"));
  const progress = h("div", {}, UploadJob.latest?.element ?? idle);
  const upload = uploadForm(target, progress);
  withdrawRemedies();
  return [
    header,
    h("div", { class: "with-aside even" }, h("div", { class: "card" }, padded(upload)), progress),
  ];
}

/** They belong to the form and the files that failed. */
function withdrawRemedies() {
  if (!UploadJob.latest) return;
  UploadJob.latest.remedies.hidden = true;
  fill(UploadJob.latest.remedies);
}

/**
 * @param {ReturnType<typeof tablePicker>} target
 * @param {HTMLElement} progress Where an upload is shown.
 */
function uploadForm(target, progress) {
  const options = publishOptions();
  /** The names of the files that the options were set for. Corrected files keep them. */
  let optionsFor = "";
  const picker = filePicker((files) => {
    const names = JSON.stringify(files.map(({ name }) => name).sort());
    if (optionsFor && optionsFor !== names) {
      options.reset();
      withdrawRemedies();
    }
    optionsFor = names;
    target.guessFrom(files[0]);
  });

  /** @param {Upload} wanted */
  async function start(wanted) {
    const job = new UploadJob(wanted);
    fill(progress, job.element);
    job.element.focus();
    const published = await job.done;
    const stillChosen = picker.holds(wanted.files);
    if (published && stillChosen) {
      picker.forget(wanted.files); // Or a second press would add their rows twice.
      options.reset();
      optionsFor = "";
    }
    if (published && target.name() === wanted.table) target.respell(published);
    const fields = stillChosen && element.isConnected ? options.fieldsFor(job.advised) : [];
    if (fields.length > 0) {
      fill(job.remedies, form(fields, submitButton("Upload again"), submit));
      job.remedies.hidden = false;
    }
    // Also after an error, which may have come after the commit.
    target.update(await get("/v1/tables").catch(() => null));
  }

  async function submit() {
    const files = picker.files();
    if (!element.reportValidity() || files.length === 0) return;
    checkFits(files);
    await Promise.all(files.map(checkReadable)).catch((error) => {
      picker.forget(files);
      throw error;
    });
    const overwrites = options.overwrites();
    if (overwrites) target.update(await get("/v1/tables"));
    if (!element.isConnected) return;
    if (UploadJob.latest?.running) throw new Error("Wait for the running upload, or cancel it.");
    const wanted = { table: target.name(), files, settings: options.read() };
    const found = target.find();
    if (!overwrites) start(wanted);
    else if (!found) start({ ...wanted, replaces: { version: 0, rows: 0 } });
    else confirmOverwrite(found, files, () => start({ ...wanted, replaces: found }));
  }

  const content = [
    picker.element,
    h("div", { class: "field-grid" }, target.fields, options.common),
    target.existing,
    options.rare,
  ];
  const element = form(content, submitButton("Upload"), submit);
  return element;
}

/**
 * @param {import("./types.js").ListedTable} table
 * @param {File[]} files
 * @param {() => unknown} start
 */
function confirmOverwrite({ name, rows }, files, start) {
  formDialog({
    title: `Replace the ${plural(rows, "row")} of ${shown(name)}?`,
    content: h(
      "p",
      {},
      ["It will hold only the rows and columns of ", fileNames(files), ". "],
      "If the table changes before the upload ends, nothing is replaced.",
    ),
    verb: "Replace",
    danger: true,
    action: async () => {},
    after: start,
  });
}
