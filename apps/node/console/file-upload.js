// Putting files into a project's folders. An upload goes on while other pages are open.

import { failure, get, onConflict, unreachable, url } from "./api.js";
import { changes, formDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { bytes, messageOf, percent, plural } from "./format.js";
import { checkbox, field, textInput } from "./forms.js";
import { revealed } from "./names.js";
import { currentToken, session } from "./session.js";
import { toast } from "./toasts.js";
import { filePicker } from "./upload-fields.js";
import { checkReadable } from "./upload.js";
import { button, card, muted, nameText, notice, padded, step, userText } from "./widgets.js";

/**
 * A file to send. It replaces the stored file that the user was asked about, and no other.
 * @typedef {{file: File, path: string, replaces?: import("./types.js").StoredFile}} Transfer
 */

const MOST_BYTES = 2 * 1024 ** 3;
const OVERTAKEN = "Someone else wrote to that path meanwhile, so nothing was replaced.";

/**
 * Tells this conflict from others, such as that of a replica, whose files are read-only.
 * @param {string} project
 * @param {string} path
 * @param {string | undefined} tag None if there was no such file.
 */
export async function hasChanged(project, path, tag) {
  const [now] = await get(url`/v1/projects/${project}/files?path=${path}`);
  return now?.tag !== tag;
}

/**
 * Checks the files, and finds what they would replace.
 * @param {string} project
 * @param {string} folder
 * @param {File[]} files
 * @returns {Promise<Transfer[]>}
 */
export async function planTransfers(project, folder, files) {
  const large = files.find(({ size }) => size > MOST_BYTES);
  if (large) throw new Error(`${large.name} is too large. A file has at most 2 GiB.`);
  await Promise.all(files.map(checkReadable));
  /** @type {import("./types.js").StoredFile[]} */
  const stored = await get(url`/v1/projects/${project}/files?path=${folder}`);
  if (stored.some(({ path }) => path === folder)) throw new Error(`${folder} is a file.`);
  return files.map((file) => {
    const path = `${folder}/${file.name}`;
    if (stored.some((each) => each.path.startsWith(`${path}/`)))
      throw new Error(`${path} is a folder.`);
    return { file, path, replaces: stored.find((each) => each.path === path) };
  });
}

/**
 * Through XMLHttpRequest, since fetch() does not tell how much it has sent.
 * @param {string} project
 * @param {Transfer} transfer
 * @param {ReturnType<typeof step>} progress
 * @param {AbortSignal} [signal]
 */
export function sendFile(project, { file, path, replaces }, progress, signal) {
  const token = currentToken();
  const xhr = new XMLHttpRequest();
  xhr.upload.onprogress = ({ loaded }) =>
    progress.show(loaded / file.size, `${percent(loaded, file.size)} of ${bytes(file.size)}`);
  xhr.open("PUT", url`/v1/projects/${project}/file?path=${path}&if_tag=${replaces?.tag ?? "none"}`);
  xhr.setRequestHeader("Authorization", `Bearer ${token}`);
  xhr.setRequestHeader("Content-Type", "application/octet-stream");
  signal?.addEventListener("abort", () => xhr.abort());
  const changed = async () =>
    (await hasChanged(project, path, replaces?.tag)) ? OVERTAKEN : undefined;
  return new Promise((resolve, reject) => {
    xhr.onloadend = () => {
      if (xhr.status === 200) resolve(progress.show(1, "Stored"));
      else reject(xhr.status ? failure(xhr.status, xhr.responseText, token) : unreachable());
    };
    xhr.send(file);
  }).catch(onConflict(changed));
}

/** Files that are sent one after another, and the card that shows them. */
class Batch {
  /**
   * Those that are under way, or that failed and have not been dismissed.
   * @type {Set<Batch>}
   */
  static all = new Set();

  running = true;
  stop = new AbortController();

  /**
   * @param {string} project
   * @param {Transfer[]} transfers
   */
  constructor(project, transfers) {
    this.project = project;
    this.rows = transfers.map((transfer) => ({ transfer, progress: step(transfer.path) }));
    const cancel = button("Cancel", () => this.stop.abort(), { label: "Cancel the upload" });
    this.actions = h("div", {}, cancel);
    const steps = this.rows.map(({ progress }) => progress.element);
    this.element = card("Upload", { actions: this.actions }, padded(steps));
    Batch.all.add(this);
  }

  async run() {
    const { signal } = this.stop;
    let [stored, failed] = [0, 0];
    for (const { transfer, progress } of this.rows) {
      try {
        signal.throwIfAborted();
        await sendFile(this.project, transfer, progress, signal);
        stored++;
      } catch (error) {
        progress.show(0, signal.aborted ? "Cancelled" : "Failed");
        if (signal.aborted) continue;
        progress.element.append(h("div", { role: "alert" }, notice("bad", messageOf(error))));
        failed++;
      }
    }
    this.running = false;
    if (Batch.all.has(this)) this.#report(stored, failed);
  }

  /** @type {(stored: number, failed: number) => void} */
  #report(stored, failed) {
    const total = plural(this.rows.length, "file");
    if (stored === this.rows.length) toast(`Uploaded ${total}`);
    else toast(`Uploaded ${stored} of ${total}`, "bad");
    const dismiss = () => {
      Batch.all.delete(this);
      changes.dispatchEvent(new Event("stale"));
    };
    fill(this.actions, button("Dismiss", dismiss));
    if (!failed) Batch.all.delete(this);
    if (this.element.isConnected) changes.dispatchEvent(new Event("stale"));
  }
}

/** @param {string} project */
export const uploadCards = (project) =>
  [...Batch.all].flatMap((batch) => (batch.project === project ? batch.element : []));

/** @type {(visit: import("./types.js").ProjectVisit, folder: string) => void} */
export function chooseUploads({ project, reload }, folder) {
  const picker = filePicker(() => {}, "Of any kind, each of up to 2 GiB");
  const target = textInput({ required: true, value: folder });
  const hint = "In Resources, Logs or Notebooks. To make a folder, add its name: Resources/models.";
  /** @param {Transfer[]} transfers */
  const start = async (transfers) => {
    const batch = new Batch(project.name, transfers);
    // The card must be on the page before it ends, or the page would not list the new files.
    await reload();
    batch.run();
  };
  formDialog({
    title: "Upload files",
    content: [picker.element, field("Folder", target, hint)],
    verb: "Upload",
    action: () => planTransfers(project.name, target.value.replace(/\/+$/, ""), picker.files()),
    after: (all) => (all.some(({ replaces }) => replaces) ? askToReplace(all, start) : start(all)),
  });
}

/** @type {(transfers: Transfer[], start: (transfers: Transfer[]) => unknown) => void} */
function askToReplace(transfers, start) {
  const existing = transfers.flatMap(({ replaces }) => replaces ?? []);
  const others = transfers.filter(({ replaces }) => !replaces);
  const keep = checkbox();
  const lines = existing.map(({ path, user }) =>
    h("li", {}, userText(revealed(path)), muted(", written by ", nameText(user))),
  );
  formDialog({
    title: `Replace ${plural(existing.length, "file")}?`,
    content: [
      h("ul", { class: "notes" }, lines),
      h("p", {}, "Jobs that use them get the new contents from their next run."),
      others.length > 0 && field("Keep these, and upload only the others", keep),
    ],
    verb: others.length > 0 ? "Upload" : "Replace",
    danger: true,
    action: async () => {},
    after: () => start(keep.checked ? others : transfers),
  });
}

session.addEventListener("change", () => {
  for (const batch of Batch.all) batch.stop.abort();
  Batch.all.clear();
});

addEventListener("beforeunload", (event) => {
  if ([...Batch.all].some(({ running }) => running)) event.preventDefault();
});
