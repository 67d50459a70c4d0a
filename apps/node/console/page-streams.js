// Kafka topics, and the ingests that move their records into tables.

import { get } from "./api.js";
import { liveRegion } from "./live.js";
import { ingestsCard } from "./stream-ingests.js";
import { topicsCard } from "./stream-topics.js";
import { pageHeader } from "./widgets.js";

/** @type {import("./types.js").Page} */
export async function streamsPage(visit) {
  /** @returns {Promise<[import("./types.js").Topic[], import("./types.js").Ingest[]]>} */
  const load = () =>
    Promise.all([get("/v1/topics", visit.signal), get("/v1/ingests", visit.signal)]);
  return [
    pageHeader("Streams", { about: "Kafka topics, and the ingests that fill tables from them." }),
    await liveRegion(visit.signal, load, ([topics, ingests]) => [
      ingestsCard(visit, ingests, topics),
      topicsCard(visit, topics),
    ]),
  ];
}
