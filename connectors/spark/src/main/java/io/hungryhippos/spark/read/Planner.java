package io.hungryhippos.spark.read;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Json;
import io.hungryhippos.spark.client.TableInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Asks a node which parts a filter leaves, once for each key. */
final class Planner {
  record Part(String id, long rows, long bytes) {}

  /**
   * The parts of one bucket, or one part that is in no single bucket. `number` means something only
   * if the plan was asked for by a key. `urls` are best first. If `sorted`, the rows come in the
   * key's order, and none has a NULL key.
   */
  record Bucket(int number, List<Part> parts, List<String> urls, boolean sorted) {
    long rows() {
      return parts.stream().mapToLong(Part::rows).sum();
    }

    long bytes() {
      return parts.stream().mapToLong(Part::bytes).sum();
    }
  }

  final Origin origin;
  final TableInfo table;
  private final String where;
  private final Map<String, List<Bucket>> plans = new HashMap<>();

  Planner(Origin origin, TableInfo table, String where) {
    this.origin = origin;
    this.table = table;
    this.where = where;
  }

  /** With a key, a part that spans buckets is listed in each. Without one it is listed once. */
  synchronized List<Bucket> buckets(TableInfo.Key key) {
    String by = key == null ? null : key.column();
    if (!plans.containsKey(by)) {
      JsonNode plan = ask(by);
      List<Bucket> buckets = Json.list(plan.required("partitions"), Planner::bucket);
      plans.put(by, buckets);
      plans.putIfAbsent(plan.path("by").textValue(), buckets);
    }
    return plans.get(by);
  }

  private JsonNode ask(String by) {
    Map<String, Object> request = new HashMap<>();
    request.put("table_id", table.id());
    request.put("version", table.version());
    request.put("columns", List.of());
    request.put("partition_bytes", 1); // So that each bucket comes by itself.
    if (by != null) request.put("by", by);
    if (!where.isEmpty()) request.put("where", where);
    return origin.cluster().post(table.path() + "/plan", request);
  }

  private static Bucket bucket(JsonNode partition) {
    if (!partition.has("urls")) throw HipposException.oldNode();
    if (partition.required("buckets").size() > 1) {
      throw new HipposException("internal", "a node's plan mixes buckets: " + partition);
    }
    List<Part> parts = new ArrayList<>();
    for (JsonNode id : partition.required("parts")) {
      long rows = partition.required("part_rows").required(parts.size()).asLong();
      long bytes = partition.required("part_bytes").required(parts.size()).asLong();
      parts.add(new Part(id.asText(), rows, bytes));
    }
    List<String> urls = Json.list(partition.get("urls"), JsonNode::asText);
    int number = partition.get("buckets").path(0).asInt();
    return new Bucket(number, parts, urls, partition.path("sorted").asBoolean());
  }
}
