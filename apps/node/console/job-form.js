// The dialog that makes a job, or changes one.

import { exists, get, onConflict, post, url } from "./api.js";
import { formDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { planTransfers, sendFile } from "./file-upload.js";
import { amountFields, checkbox, field, suggestions, textInput, TIME_CHOICES } from "./forms.js";
import { shown } from "./names.js";
import { step } from "./widgets.js";

/** @typedef {import("./types.js").Job} Job */

const SCHEDULE_HINT =
  "Cron, in UTC, such as 30 2 * * * or @hourly. Leave it empty to run only when asked.";

/**
 * One item on each line, so that nothing needs quoting.
 * @param {string[]} items
 */
export function linesInput(items) {
  const input = h("textarea", { class: "code", rows: 2, spellcheck: "false" }, items.join("\n"));
  const first = input.value;
  const lines = () => input.value.split("\n").filter(Boolean);
  // Lines cannot hold an empty item, or one with a line break, which `hh` may have given.
  return { input, read: () => (input.value === first ? items : lines()) };
}

/**
 * A job's program: a stored file, or one to upload into Resources first.
 * @param {string} project
 * @param {string} path
 * @param {(path: string) => void} onChoose
 */
function programPicker(project, path, onChoose) {
  const stored = textInput({ required: true, value: path });
  const local = h("input", { type: "file", accept: ".py,.jar" });
  const [offers, question, progress] = [h("div", { hidden: true }), h("div"), h("div")];
  const replace = checkbox();
  /** @type {import("./types.js").StoredFile | undefined} The one that the user was asked about. */
  let inTheWay;

  /** @param {import("./types.js").StoredFile[]} files */
  const offer = (files) => {
    const programs = files.map((file) => file.path).filter((each) => /\.(py|jar)$/.test(each));
    fill(offers, suggestions(stored, programs));
  };
  // A path can be typed without them, and saving reports any fault of the node.
  get(url`/v1/projects/${project}/files?path=Resources`).then(offer, () => {});

  const forget = () => {
    [inTheWay, replace.checked] = [undefined, false];
    for (const part of [question, progress]) fill(part);
  };
  stored.addEventListener("input", () => {
    local.value = "";
    forget();
    onChoose(stored.value);
  });
  local.addEventListener("change", () => {
    forget();
    if (local.files?.length) onChoose((stored.value = `Resources/${local.files[0].name}`));
  });

  /** Uploads the chosen file, if there is one, and gives the program's path. */
  async function store() {
    if (!local.files?.length) return stored.value;
    const [transfer] = await planTransfers(project, "Resources", [local.files[0]]);
    if (transfer.replaces && !(replace.checked && transfer.replaces.tag === inTheWay?.tag)) {
      [inTheWay, replace.checked] = [transfer.replaces, false];
      fill(question, field("Replace the stored file", replace, "Other jobs may use it too."));
      throw new Error(`${transfer.path} exists. Tick “Replace the stored file” to go on.`);
    }
    const meter = step(transfer.path);
    forget();
    fill(progress, meter.element);
    await sendFile(project, transfer, meter);
    local.value = ""; // If the job is then refused, a second try need not send it again.
    return transfer.path;
  }

  const fields = [
    field("File", stored, "A .py or .jar of the project, such as Resources/report.py."),
    field("Or upload one", local),
  ];
  const element = h("div", { class: "program" }, h("div", { class: "form" }, fields), offers);
  element.append(question, progress);
  return { element, store };
}

/**
 * @param {import("./types.js").ProjectVisit} visit
 * @param {Job} [job] Without one, it makes a new job.
 */
export function editJob({ project, reload }, job) {
  const name = textInput({ required: true, value: job?.name });
  const spark = Object.assign(checkbox(), { checked: job?.spark ?? false });
  const program = programPicker(project.name, job?.file ?? "", (path) => {
    if (path.endsWith(".jar")) spark.checked = true;
    followSpark();
  });
  const mainClass = textInput({ value: job?.main_class });
  const classField = field("Main class", mainClass, "For a .jar whose manifest names none.");
  const followSpark = () => (classField.hidden = !spark.checked);
  spark.addEventListener("change", followSpark);
  followSpark();
  const [values, extras] = [linesInput(job?.arguments ?? []), linesInput(job?.with ?? [])];
  const schedule = textInput({ class: "code", value: job?.schedule });
  const timeout = amountFields({
    label: "Time limit",
    hint: "24 hours if empty. At most 7 days.",
    units: TIME_CHOICES,
    usual: 3600,
    value: job?.timeout_s ?? null,
  });
  const rare = [
    field("Other files", extras.input, "One path on each line. They are put beside the program."),
    timeout.element,
  ];
  const route = url`/v1/projects/${project.name}/jobs`;
  const taken = async () =>
    !job && (await exists(route + url`/${name.value}`))
      ? `There is a job named ${shown(name.value)} already.`
      : undefined;

  async function save() {
    const body = {
      name: name.value,
      with: extras.read(),
      arguments: values.read(),
      spark: spark.checked,
      main_class: (spark.checked && mainClass.value.trim()) || undefined,
      schedule: schedule.value.trim() || undefined,
      timeout_s: timeout.read() ?? undefined,
      replace: Boolean(job),
      file: await program.store(),
    };
    return post(route, body).catch(onConflict(taken));
  }

  formDialog({
    title: job ? `Edit ${shown(job.name)}` : "New job",
    content: [
      !job && field("Name", name),
      program.element,
      field("Spark application", spark, "Runs it with Spark, as a .jar must be."),
      classField,
      field("Arguments", values.input, "One on each line, with no quotes."),
      field("Schedule", schedule, SCHEDULE_HINT),
      h("details", {}, h("summary", {}, "More options"), h("div", { class: "form" }, rare)),
    ],
    verb: job ? "Save" : "Create",
    action: save,
    done: (saved) => `Job ${shown(saved.name)} ${job ? "saved" : "created"}`,
    after: reload,
  });
}
