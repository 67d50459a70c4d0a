// The replies of docs/reference/http-api.md, as far as the console reads them. Only the type checker loads this.

/**
 * @typedef {"owner" | "scientist"} Role
 * @typedef {Role | "shared"} Access
 *
 * @typedef {"none" | "password" | "ldap" | "oidc"} SignInMethod
 * @typedef {{name: string, admin: boolean, projects: {name: string, role: Role}[],
 *   sign_in: SignInMethod, totp: boolean}} User
 * @typedef {User & {token: Token}} Me
 * @typedef {{id: string, user: string, project: ?string, label: string, created: string,
 *   expires: ?string, made_by: ?string, kind: "standing" | "session" | "run" | "backup"}} Token
 * @typedef {{password: boolean, ldap: boolean, oidc: ?{label: string}}} SignInOffer
 *
 * @typedef {{name: string, role: ?Role, quota_bytes: ?number, used_bytes: number,
 *   cpu_quota_s: ?number, cpu_used_s: number}} ListedProject
 * @typedef {{table: string, project: string}} Share
 * @typedef {ListedProject & {members: {user: string, role: Role}[], shares: Share[]}} Project
 * @typedef {{time: string, node: string, user: ?string, token: ?string, project: ?string,
 *   action: string, detail: string, refused: boolean}} AuditEntry
 *
 * @typedef {{path: string, bytes: number, modified: string, user: string, tag: string}} StoredFile
 * @typedef {{name: string, file: string, with: string[], arguments: string[], spark: boolean,
 *   main_class: ?string, schedule: ?string, timeout_s: number, user: string, next_run: ?string,
 *   last_run: ?Run}} Job
 * @typedef {{run: number, state: "queued" | "running" | "succeeded" | "failed" | "stopped",
 *   cpu_seconds: number, user: string, node: ?string, scheduled: boolean, queued: string,
 *   started: ?string, ended: ?string, exit_status: ?number, fault: ?string, log: string}} Run
 * @typedef {{state: "none" | "queued" | "starting" | "running" | "failed" | "stopped",
 *   url: ?string, fault: ?string, log: ?string}} Notebook
 * @typedef {{name: string, url: string}} Peer
 *
 * @typedef {{name: string, access: Access, columns: Column[], shared_with: string[],
 *   partitions: ?number, records: ?number, fault: ?string}} Topic
 * @typedef {{name: string, topic: string, brokers: ?string, table: ?string, rejects: string,
 *   state: "running" | "paused" | "standby" | "retrying" | "failed", fault: ?string,
 *   lag: ?number, records: ?number, rejected: ?number}} Ingest
 *
 * @typedef {{name: string, version: number, time: string, rows: number, bytes: number,
 *   access: Access, public: boolean}} ListedTable
 * @typedef {ListedTable & {description: string, tags: string[], excerpt: string}} FoundTable
 * @typedef {{name: string, type: string}} Column
 * @typedef {{column: string, buckets: number, encoding: string, pins: number, owners: string[],
 *   rows: number[], bytes: number[]}} Key
 * @typedef {{name: string, version: number, rows: number, bytes: number, parts: number,
 *   replicas: number, columns: Column[], keys: Key[], sort_by: string[], retention_s: number,
 *   auto_compact: boolean, advice: string[], access: Access, files: number, stored_bytes: number,
 *   unsorted_rows: number, primary_key: string[], public: boolean}} Table
 * @typedef {{version: number, time: string, change: string, name: string, rows: number,
 *   bytes: number, rows_added: number, rows_removed: number, user: ?string, id: ?string}} Version
 * @typedef {{layout: "fresh" | "sorted" | "guard", key: ?string, bytes: number,
 *   copies: {node: string}[]}} Part
 * @typedef {{description: string, tags: string[], data: unknown, schema: unknown}} Metadata
 * @typedef {Metadata & {version: number, columns: (Metadata & {name: string})[]}}
 *   TableMetadata
 *
 * @typedef {{name: string, state: "up" | "down" | "leaving", url: string, weight: number,
 *   zone: ?string, bytes: number, clock_skew_s?: number}} ClusterNode
 * @typedef {{healthy: boolean, under_replicated: number, misplaced: number,
 *   unreadable_tables: string[], nodes: ClusterNode[], zookeeper_clock_skew_s?: number,
 *   repair: {bytes_left: number, least_bytes_left: number, bytes_moved: number}}} Status
 */

/**
 * What a page is given.
 * @typedef {object} Visit
 * @property {Me} me
 * @property {string[]} path The address's segments after the page's own, decoded.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborted when the page is left.
 * @property {() => Promise<void>} reload Draws the page afresh, after a change.
 */

/** @typedef {Visit & {project: Project}} ProjectVisit */
/** @typedef {(visit: Visit) => Promise<import("./dom.js").Child>} Page */

export {};
