// Reading a project's file: on the page if it is a short text, or as a download.

import { ApiError, send, url } from "./api.js";
import { h, saveFile } from "./dom.js";
import { messageOf } from "./format.js";
import { revealed } from "./names.js";
import { toast } from "./toasts.js";
import { button, emptyState, notice, padded } from "./widgets.js";

const MOST_BYTES = 256 * 1024;

/** @type {(project: string, path: string, signal?: AbortSignal) => Promise<Blob>} */
const read = async (project, path, signal) =>
  (await send("GET", url`/v1/projects/${project}/file?path=${path}`, { signal })).content;

/**
 * A box of text that scrolls, also by keyboard.
 * @type {(label: string, text?: string) => HTMLElement}
 */
export const textBox = (label, text) =>
  h("pre", { class: "text-box", role: "group", "aria-label": label, tabindex: 0 }, text);

/**
 * A link could not carry the token, so the browser receives the whole file before it saves it.
 * @param {string} project
 * @param {string} path
 */
export function downloadButton(project, path, kind = "") {
  const name = path.slice(path.lastIndexOf("/") + 1);
  async function download() {
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    try {
      saveFile(name, await read(project, path));
    } catch (error) {
      toast(`${revealed(name)} was not downloaded: ${messageOf(error)}`, "bad");
    } finally {
      element.removeAttribute("aria-busy");
    }
  }
  const element = button("Download", download, { kind, label: `Download ${revealed(name)}` });
  return element;
}

/** @param {ArrayBuffer} content */
function asText(content) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(content);
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}

/**
 * @param {string} project
 * @param {import("./types.js").StoredFile} file
 * @param {AbortSignal} signal
 */
export async function filePreview(project, { path, bytes }, signal) {
  if (bytes === 0) return emptyState("file", "This file is empty");
  if (bytes > MOST_BYTES)
    return emptyState("file", "Too large to show", "Download a file of over 256 KiB to read it.");
  try {
    const text = asText(await (await read(project, path, signal)).arrayBuffer());
    return text === null
      ? emptyState("file", "Not a text file", "Only UTF-8 text is shown. Download it to open it.")
      : padded(textBox("Contents", text));
  } catch (error) {
    // It can still be removed or replaced, as when its nodes are down.
    if (!(error instanceof ApiError)) throw error;
    return padded(h("div", { role: "alert" }, notice("bad", error.message)));
  }
}
