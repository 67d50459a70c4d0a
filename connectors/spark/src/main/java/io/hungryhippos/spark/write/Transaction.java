package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.Daemons;
import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Json;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.client.Types;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver's side of a write. It keeps the transaction alive until it commits or aborts. */
final class Transaction {
  private static final Logger LOG = LoggerFactory.getLogger(Transaction.class);
  private static final int HEARTBEAT_S = 20;
  private static final int COMMIT_TRIES = 4;
  private static final int COMMIT_PAUSE_MS = 1000;
  private static final Set<String> REFUSALS = Set.of("invalid", "unauthenticated", "forbidden");

  private final Cluster cluster;
  private final String tablePath;
  private final List<Map<String, String>> columns;
  private final Map<String, Object> request;
  private final JsonNode opened;
  private final List<TableInfo.Key> keys;
  private final Coordinator coordinator;
  // The commit's digest, and its id unless the user gave one. No other write has it, so the nodes
  // compare the rows of a repeated id, and a commit that shows it is this one.
  private final String nonce = "hippos-" + UUID.randomUUID().toString().replace("-", "");
  private final ScheduledExecutorService heartbeats;
  private Basis basis;
  private boolean ended;

  private Transaction(
      Cluster cluster,
      String tablePath,
      StructType schema,
      Map<String, Object> request,
      JsonNode opened) {
    this.cluster = cluster;
    this.tablePath = tablePath;
    this.columns = columns(schema);
    this.request = request;
    this.opened = opened;
    keys = Json.list(opened.required("keys"), TableInfo.Key::from);
    coordinator = Coordinator.of(cluster, opened);
    heartbeats = Executors.newSingleThreadScheduledExecutor(Daemons.named("hh-heartbeat"));
    heartbeats.scheduleWithFixedDelay(this::heartbeat, HEARTBEAT_S, HEARTBEAT_S, TimeUnit.SECONDS);
  }

  static List<Map<String, String>> columns(StructType schema) {
    List<Map<String, String>> columns = new ArrayList<>();
    for (StructField field : schema.fields()) {
      String type = Types.fromSpark(field.name(), field.dataType(), true);
      columns.add(Map.of("name", field.name(), "type", type));
    }
    return columns;
  }

  /** {@code schema} is the one that the rows will have. */
  static Transaction open(
      Cluster cluster, String tablePath, StructType schema, Map<String, Object> request) {
    JsonNode opened = cluster.openTransaction(tablePath, request);
    opened.path("notes").forEach(note -> LOG.info("{}", note.asText()));
    Transaction transaction = new Transaction(cluster, tablePath, schema, request, opened);
    // Such a node would ignore the write's conditions.
    if (!opened.has("table_id")) {
      transaction.abort();
      throw HipposException.oldNode();
    }
    if (!Types.schema(opened.required("columns")).equals(schema)) {
      transaction.abort();
      throw new HipposException(
          "conflict",
          opened.get("table").asText()
              + " got other columns after this write was planned; run the write again");
    }
    return transaction;
  }

  List<TableInfo.Key> keys() {
    return keys;
  }

  Coordinator coordinator() {
    return coordinator;
  }

  /**
   * If the statement that this thread runs reads the table too, the commit will fail unless the
   * rows are still as they were read. The user's own condition replaces that.
   */
  void guardAgainstLostUpdate() {
    if (request.containsKey("if_version")) return;
    try {
      basis = Basis.in(cluster, opened.get("table").asText(), opened.get("table_id").asText());
    } catch (RuntimeException e) {
      abort();
      throw e;
    }
  }

  void commit(List<JsonNode> attempts) {
    commit(attempts, List.of());
  }

  /** The rows of `removals` are first taken out of the table. */
  void commit(List<JsonNode> attempts, List<JsonNode> removals) {
    Map<String, Object> commit = new HashMap<>();
    if (!removals.isEmpty()) commit.put("removals", removals);
    commit.putAll(Map.of("attempts", attempts, "id", publishId(), "digest", nonce));
    if (basis != null) commit.put("based_on", basis.toRequest());
    try {
      JsonNode outcome = askUntilAnswered(commit);
      ended = true;
      long version = outcome.required("version").asLong();
      if (!isOurs(outcome)) {
        LOG.warn("nothing was added: version {} has these rows, with id {}", version, publishId());
      } else if (basis != null) {
        basis.committedAs(version);
      }
    } finally {
      abort();
    }
  }

  /** Asking twice is safe, because the cluster takes a publish id only once. */
  private JsonNode askUntilAnswered(Map<String, Object> commit) {
    HipposException doubt = null;
    for (int tries = 0; tries < COMMIT_TRIES; tries++) {
      pause(tries * COMMIT_PAUSE_MS);
      try {
        return coordinator.post("/commit", commit);
      } catch (HipposException e) {
        // The nodes look for the id first, so a conflict also settles any doubt.
        if (e.code().equals("conflict")) throw basis == null ? e : basis.explain(e);
        if (doubt == null && REFUSALS.contains(e.code())) throw e;
        if (doubt == null) doubt = e;
      }
      JsonNode earlier = findCommit();
      if (isOurs(earlier)) return earlier;
    }
    String remedy =
        request.containsKey("id")
            ? "run the write again with the same id"
            : "look at the table before writing these rows again";
    throw new HipposException(
        doubt.code(), "the commit was not confirmed, so " + remedy + ": " + doubt.getMessage());
  }

  private Object publishId() {
    return request.getOrDefault("id", nonce);
  }

  private boolean isOurs(JsonNode outcome) {
    return outcome.path("digest").asText().equals(nonce);
  }

  /** Does nothing to a transaction that has ended. */
  void abort() {
    heartbeats.shutdownNow();
    if (!ended) coordinator.discard("");
    ended = true;
  }

  /** The outcome of the commit that has the id; a missing node if none is known. */
  private JsonNode findCommit() {
    try {
      JsonNode reply =
          cluster.openTransaction(tablePath, Map.of("id", publishId(), "columns", columns));
      if (reply.hasNonNull("earlier")) return reply.get("earlier");
      Coordinator.of(cluster, reply).discard("");
    } catch (HipposException e) {
      LOG.warn("could not learn the outcome of a commit: {}", e.getMessage());
    }
    return MissingNode.getInstance();
  }

  private void heartbeat() {
    try {
      coordinator.post("/heartbeat", Map.of());
    } catch (HipposException e) {
      if (!heartbeats.isShutdown()) LOG.warn("a write's heartbeat failed: {}", e.getMessage());
    }
  }

  private static void pause(int milliseconds) {
    try {
      Thread.sleep(milliseconds);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new HipposException(
          "cancelled", "interrupted during a commit; look at the table to see if it took effect");
    }
  }
}
