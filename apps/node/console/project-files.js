// A project's files: a folder's entries, or one file. The address's segments are the path.

import { get, onConflict, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { downloadButton, filePreview } from "./file-preview.js";
import { chooseUploads, hasChanged, uploadCards } from "./file-upload.js";
import { bytes, count, plural } from "./format.js";
import { icon } from "./icons.js";
import { revealed } from "./names.js";
import {
  button,
  card,
  emptyState,
  muted,
  nameText,
  noSuchPage,
  relativeTime,
  trail,
  userText,
} from "./widgets.js";

/**
 * @typedef {import("./types.js").ProjectVisit} ProjectVisit
 * @typedef {import("./types.js").StoredFile} StoredFile
 * @typedef {{name: string, path: string, isFolder: boolean, files: StoredFile[]}} Entry
 */

const OVERTAKEN = "Nothing was removed, as the file has changed since the page was loaded.";
const FOLDERS = new Map([
  ["Resources", "Programs, and what they read"],
  ["Logs", "The output of jobs"],
  ["Notebooks", "What JupyterLab saves"],
]);

/** @type {(project: string, path: string) => string} */
export const fileAddress = (project, path) =>
  [url`#/projects/${project}/files`, ...path.split("/").map(encodeURIComponent)].join("/");

/** @param {string} path */
export const pathText = (path) => userText(revealed(path));

/** @param {ProjectVisit} visit */
export async function filesTab(visit) {
  const { project, path: segments, signal } = visit;
  if (segments.length > 0 && !FOLDERS.has(segments[0])) throw noSuchPage();
  const path = segments.join("/");
  /** @type {StoredFile[]} */
  const files = await get(
    url`/v1/projects/${project.name}/files` + (path && url`?path=${path}`),
    signal,
  );
  /** @type {[import("./dom.js").Child, string][]} */
  const steps = segments.map((name, i) => [
    pathText(name),
    fileAddress(project.name, segments.slice(0, i + 1).join("/")),
  ]);
  const file = files.find((each) => each.path === path);
  return [
    path && trail("Path", [["All files", url`#/projects/${project.name}/files`], ...steps]),
    uploadCards(project.name),
    file ? await fileCard(visit, file) : folderCard(visit, path, files),
  ];
}

/** @type {(visit: ProjectVisit, file: StoredFile) => Promise<HTMLElement>} */
async function fileCard(visit, file) {
  const { project, path, signal } = visit;
  const entry = { name: path[path.length - 1], path: file.path, isFolder: false, files: [file] };
  const leave = () => (location.hash = fileAddress(project.name, path.slice(0, -1).join("/")));
  const written = [" · written by ", nameText(file.user), ", ", relativeTime(file.modified)];
  return card(
    pathText(entry.name),
    {
      about: [bytes(file.bytes), written],
      actions: [downloadButton(project.name, file.path), removeButton(visit, entry, "", leave)],
    },
    await filePreview(project.name, file, signal),
  );
}

/**
 * What is directly in a folder, folders first.
 * @param {string} folder Empty for the top.
 * @param {StoredFile[]} files All that are below it.
 */
function entriesOf(folder, files) {
  const prefix = folder && `${folder}/`;
  /** @type {Map<string, Entry>} */
  const entries = new Map();
  /** @type {(name: string, isFolder: boolean) => Entry} */
  const entry = (name, isFolder) => {
    const found = entries.get(name) ?? { name, path: prefix + name, isFolder, files: [] };
    entries.set(name, found);
    return found;
  };
  if (!folder) for (const name of FOLDERS.keys()) entry(name, true);
  for (const file of files) {
    const [name, ...rest] = file.path.slice(prefix.length).split("/");
    entry(name, rest.length > 0).files.push(file);
  }
  const all = [...entries.values()];
  // So that the log of run 9 comes before that of run 10.
  const { compare } = new Intl.Collator("en", { numeric: true });
  if (folder) all.sort((a, b) => +b.isFolder - +a.isFolder || compare(a.name, b.name));
  return all;
}

/** @param {{files: StoredFile[]}} entry */
const sizeOf = ({ files }) => files.reduce((sum, file) => sum + file.bytes, 0);

/** @param {Entry} entry */
const changeOf = ({ files }) =>
  files.reduce((latest, { modified }) => (modified > latest ? modified : latest), "");

/** @type {(visit: ProjectVisit, folder: string, files: StoredFile[]) => HTMLElement} */
function folderCard(visit, folder, files) {
  const { project, path } = visit;
  const entries = entriesOf(folder, files);
  const choose = () => chooseUploads(visit, folder || "Resources");
  return card(
    folder ? pathText(path[path.length - 1]) : "All files",
    {
      about: `${plural(files.length, "file")} · ${bytes(sizeOf({ files }))}`,
      actions: button("Upload files", choose, { kind: "primary", icon: "upload" }),
    },
    entries.length === 0
      ? emptyState("folder", "No files here")
      : dataTable("Files", entries, [
          {
            title: "Name",
            kind: "wide",
            cell: (entry) => entryLink(project.name, entry),
            sortBy: (entry) => entry.name,
          },
          entries.some(({ isFolder }) => isFolder) && {
            title: "Files",
            kind: "number",
            cell: (entry) => entry.isFolder && count(entry.files.length),
          },
          { title: "Size", kind: "number", cell: (entry) => bytes(sizeOf(entry)), sortBy: sizeOf },
          {
            title: "Changed",
            kind: "number",
            cell: (entry) => (entry.files.length ? relativeTime(changeOf(entry)) : muted("–")),
            sortBy: changeOf,
          },
          !!folder && { title: "By", cell: (e) => !e.isFolder && nameText(e.files[0].user) },
          !!folder && {
            title: "Actions",
            kind: "actions",
            cell: (entry) => [
              !entry.isFolder && downloadButton(project.name, entry.path, "small"),
              removeButton(visit, entry, "small", visit.reload),
            ],
          },
        ]),
  );
}

/** @type {(project: string, entry: Entry) => HTMLElement} */
function entryLink(project, { name, path, isFolder }) {
  const link = h("a", { class: "name", href: fileAddress(project, path) }, pathText(name));
  const about = FOLDERS.has(path) && h("div", {}, h("small", {}, FOLDERS.get(path)));
  const image = icon(isFolder ? "folder" : "file");
  return h("div", { class: "with-icon" }, image, h("div", {}, link, about));
}

/**
 * @param {ProjectVisit} visit
 * @param {Entry} entry
 * @param {string} kind
 * @param {() => unknown} after
 */
function removeButton({ me, project }, { name, path, isFolder, files }, kind, after) {
  if (project.role !== "owner" && files.some(({ user }) => user !== me.name)) return null;
  const route = url`/v1/projects/${project.name}/file?path=${path}`;
  const changed = async () =>
    (await hasChanged(project.name, path, files[0].tag)) ? OVERTAKEN : undefined;
  const contents = isFolder ? `, with its ${plural(files.length, "file")}` : "";
  const confirm = () =>
    formDialog({
      title: `Remove ${revealed(name)}${contents}?`,
      content: h("p", {}, "A job that needs it then fails. It counts in the quota for another hour."),
      verb: "Remove",
      danger: true,
      action: () =>
        isFolder
          ? remove(`${route}&recursive=true`)
          : remove(route + url`&if_tag=${files[0].tag}`).catch(onConflict(changed)),
      done: ({ removed }) => `Removed ${plural(removed, "file")}`,
      after,
    });
  return button("Remove", confirm, { kind: `${kind} danger`, label: `Remove ${revealed(name)}` });
}
