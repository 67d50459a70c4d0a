// The topics that the user can read, and what an owner can do with them.

import { post, put, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h, saveFile } from "./dom.js";
import { count, splitName } from "./format.js";
import { field, select, textInput } from "./forms.js";
import { shown } from "./names.js";
import { ownedProjects } from "./session.js";
import { button, card, emptyState, muted, nameText, roleBadge } from "./widgets.js";

/** @typedef {import("./types.js").Topic} Topic */
/** @typedef {import("./types.js").Visit} Visit */

/** @type {(name: string, kind: string) => string} */
export function projectPath(name, kind) {
  const { project, table } = splitName(name);
  return url`/v1/projects/${project}/${kind}/${table}`;
}

/** @param {string} text A column a line: its name, "=" and its type. */
function columnsIn(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => {
    const [name, ...type] = line.split("=");
    return { name: name.trim(), type: type.join("=").trim() };
  });
}

/** @param {Visit} visit */
function createTopic({ me, reload }) {
  const project = select(ownedProjects(me).map((name) => [name, shown(name)]));
  const name = textInput({ required: true });
  const partitions = textInput({ type: "number", min: 1, value: 4, required: true });
  const schema = h("textarea", { class: "code", rows: 4, spellcheck: "false" });
  formDialog({
    title: "New topic",
    content: [
      field("Project", project),
      field("Name", name, "Letters, digits, dashes and underscores."),
      field("Partitions", partitions, "Records keep their order only within one."),
      field("Schema", schema, "Optional. One field a line, such as price=decimal(9,2)."),
    ],
    verb: "Create",
    action: () =>
      post(url`/v1/projects/${project.value}/topics`, {
        name: name.value,
        partitions: Number(partitions.value),
        columns: columnsIn(schema.value),
      }),
    done: (made) => `Topic ${shown(made.name)} created`,
    after: reload,
  });
}

/** @type {(visit: Visit, topic: Topic) => import("./dom.js").Child} */
function topicActions({ reload }, topic) {
  const [path, name] = [projectPath(topic.name, "topics"), shown(topic.name)];
  const connect = () =>
    formDialog({
      title: `Connect to ${name}`,
      content: h(
        "p",
        {},
        "The file has librdkafka's settings, with a password that works as long as your token.",
      ),
      verb: "Download",
      action: () => post(`${path}/config`, {}),
      after: (settings) => saveFile("kafka.json", new Blob([JSON.stringify(settings, null, 2)])),
    });
  /** @param {boolean} shared */
  const share = (shared) => {
    const other = shared
      ? textInput({ required: true })
      : select(topic.shared_with.map((each) => [each, shown(each)]));
    formDialog({
      title: `${shared ? "Share" : "Stop sharing"} ${name}`,
      content: field("Project", other, shared && "Its members can read every record."),
      verb: shared ? "Share" : "Unshare",
      action: () => (shared ? put : remove)(path + url`/shares/${other.value}`),
      after: reload,
    });
  };
  const drop = () =>
    formDialog({
      title: `Drop ${name}?`,
      content: h("p", {}, "Its records are removed for good. Tables keep what they have taken."),
      verb: "Drop",
      danger: true,
      action: () => remove(path),
      done: "Topic dropped",
      after: reload,
    });
  /** @type {(text: string, action: () => void, kind?: string) => HTMLElement} */
  const small = (text, action, kind = "") =>
    button(text, action, { kind: `small ${kind}`, label: `${text} topic ${name}` });
  return [
    small("Connect", connect),
    topic.access === "owner" && [
      small("Share", () => share(true)),
      topic.shared_with.length > 0 && small("Unshare", () => share(false)),
      small("Drop", drop, "danger"),
    ],
  ];
}

/** @type {(figure: ?number) => import("./dom.js").Child} */
export const figureOrUnknown = (figure) => (figure === null ? muted("Unknown") : count(figure));

/** @type {(visit: Visit, topics: Topic[]) => HTMLElement} */
export function topicsCard(visit, topics) {
  const create = button("New topic", () => createTopic(visit), { icon: "plus" });
  /** @param {Topic} topic */
  const about = ({ fault, columns }) =>
    fault ?? columns.map(({ name, type }) => `${name} ${type}`).join(", ");
  return card(
    "Topics",
    { actions: ownedProjects(visit.me).length > 0 && create },
    topics.length === 0
      ? emptyState("stream", "No topics", "A topic takes records from any Kafka client.")
      : dataTable("Topics", topics, [
          {
            title: "Topic",
            kind: "wide",
            cell: (each) => [h("strong", {}, nameText(each.name)), h("div", {}, muted(about(each)))],
          },
          { title: "Your access", cell: (each) => roleBadge(each.access) },
          { title: "Partitions", kind: "number", cell: (each) => figureOrUnknown(each.partitions) },
          { title: "Records", kind: "number", cell: (each) => figureOrUnknown(each.records) },
          { title: "Shared with", cell: (each) => each.shared_with.map(shown).join(", ") },
          { title: "Actions", kind: "actions", cell: (each) => topicActions(visit, each) },
        ]),
  );
}
