// The ingests of the user's projects, with their lag, rejects and faults.

import { post, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { count, splitList, splitName } from "./format.js";
import { checkbox, field, select, textInput } from "./forms.js";
import { shown } from "./names.js";
import { ownedProjects } from "./session.js";
import { figureOrUnknown, projectPath } from "./stream-topics.js";
import { badge, button, card, emptyState, muted, nameText, notice, padded } from "./widgets.js";
import { tableLink } from "./widgets.js";

/** @typedef {import("./types.js").Ingest} Ingest */
/** @typedef {import("./types.js").Topic} Topic */
/** @typedef {import("./types.js").Visit} Visit */

/** @type {Record<Ingest["state"], [string, import("./widgets.js").Tone]>} */
const STATES = {
  running: ["Running", "good"],
  paused: ["Paused", "plain"],
  standby: ["Standby", "plain"],
  retrying: ["Retrying", "warn"],
  failed: ["Failed", "bad"],
};

/** @type {(visit: Visit, topics: Topic[]) => void} */
function createIngest({ me, reload }, topics) {
  const [name, table] = [textInput({ required: true }), textInput({ required: true })];
  const topic = select(topics.map((each) => [each.name, shown(each.name)]));
  const project = select(ownedProjects(me).map((each) => [each, shown(each)]));
  const format = select([
    ["auto", "As the first good record"],
    ["json", "JSON"],
    ["csv", "CSV"],
    ["debezium", "Debezium"],
  ]);
  const [keys, primaryKey] = [textInput(), textInput()];
  formDialog({
    title: "New ingest",
    content: [
      field("Name", name),
      field("Topic", topic),
      field("Project", project),
      field("Table", table, "If there is none, it is made from the topic's schema."),
      field("Format", format),
      field("Shard by", keys, "For a new table: its keys, with commas."),
      field("Primary key", primaryKey, "For a new table. A record then replaces a row."),
    ],
    verb: "Start",
    action: () =>
      post(url`/v1/tables/${`${project.value}.${table.value}`}/ingests`, {
        name: name.value,
        topic: topic.value,
        format: format.value,
        shard_by: splitList(keys.value),
        primary_key: splitList(primaryKey.value),
      }),
    done: "Ingest started",
    after: reload,
  });
}

/** @type {(visit: Visit, ingest: Ingest) => import("./dom.js").Child} */
function ingestActions({ reload }, ingest) {
  const [path, name] = [projectPath(ingest.name, "ingests"), shown(ingest.name)];
  const skip = checkbox();
  /** @type {(verb: string, content: import("./dom.js").Child, action: () => Promise<unknown>) => HTMLElement} */
  const asking = (verb, content, action) => {
    const danger = verb === "Drop";
    const ask = () =>
      formDialog({ title: `${verb} ${name}?`, content, verb, danger, action, after: reload });
    return button(verb, ask, { kind: danger ? "small danger" : "small", label: `${verb} ingest ${name}` });
  };
  return [
    ingest.state !== "paused" &&
      asking("Pause", h("p", {}, "Records wait in the topic for as long as it keeps them."), () =>
        post(`${path}/pause`, {}),
      ),
    ["paused", "failed"].includes(ingest.state) &&
      asking(
        "Resume",
        field("Skip lost records", skip, "Those that the brokers dropped never reach the table."),
        () => post(`${path}/resume`, { skip_lost: skip.checked }),
      ),
    asking("Drop", h("p", {}, "Its table keeps its rows, and its position in the topic."), () =>
      remove(path),
    ),
  ];
}

/** @param {Ingest} ingest */
const nameAndTopic = ({ name, topic }) => [
  h("strong", {}, nameText(name)),
  h("div", {}, muted(`from ${shown(topic)}`)),
];

/** @param {Ingest} ingest */
const rejectsLink = ({ rejected, rejects }) =>
  rejected
    ? h("a", { href: url`#/tables/${rejects}/preview`, title: shown(rejects) }, count(rejected))
    : figureOrUnknown(rejected);

/** @type {(visit: Visit, ingests: Ingest[], topics: Topic[]) => HTMLElement} */
export function ingestsCard(visit, ingests, topics) {
  const owned = ownedProjects(visit.me);
  const create = button("New ingest", () => createIngest(visit, topics), { icon: "plus" });
  const faults = ingests.flatMap(({ name, state, fault }) =>
    fault ? [notice(state === "failed" ? "bad" : "warn", nameText(name), `: ${fault}`)] : [],
  );
  return card(
    "Ingests",
    { actions: owned.length > 0 && topics.length > 0 && create },
    faults.length > 0 && padded(faults),
    ingests.length === 0
      ? emptyState("stream", "No ingests", "An ingest puts each record of a topic into a table.")
      : dataTable("Ingests", ingests, [
          { title: "Ingest", kind: "wide", cell: nameAndTopic },
          { title: "Table", cell: (each) => (each.table ? tableLink(each.table) : muted("Gone")) },
          { title: "State", cell: (each) => badge(...STATES[each.state]) },
          { title: "Lag", kind: "number", cell: (each) => figureOrUnknown(each.lag) },
          { title: "Records", kind: "number", cell: (each) => figureOrUnknown(each.records) },
          { title: "Rejected", kind: "number", cell: rejectsLink },
          {
            title: "Actions",
            kind: "actions",
            cell: (each) =>
              owned.includes(splitName(each.name).project) && ingestActions(visit, each),
          },
        ]),
  );
}
