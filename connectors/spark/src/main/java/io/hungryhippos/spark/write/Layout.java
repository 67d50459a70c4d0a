package io.hungryhippos.spark.write;

import io.hungryhippos.spark.change.Upkeep;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The layout that a write asks for. What is empty or null is the cluster's to choose. */
record Layout(
    List<String> keys,
    List<Integer> buckets,
    Integer replicas,
    Map<String, String> shardLike,
    List<String> sortBy,
    List<String> primaryKey,
    String orderColumn) {
  static final List<String> SETTINGS =
      List.of(
          "shard_by",
          "buckets",
          "replicas",
          "sharding",
          "shard_like",
          "sort_by",
          "primary_key",
          "order_column");

  static Layout of(Transform[] partitionedBy, CaseInsensitiveStringMap settings) {
    if (!settings.getOrDefault("sharding", "hash").equals("hash")) {
      throw new IllegalArgumentException(
          "Spark cannot sample for frequency sharding; create the table with `hh publish`, or "
              + "share such a table's pins with shard_like");
    }
    List<String> keys = new ArrayList<>();
    List<Integer> buckets = new ArrayList<>();
    for (Transform transform : partitionedBy) addKey(transform, keys, buckets);
    if (!buckets.isEmpty() && buckets.size() != keys.size()) {
      throw new IllegalArgumentException(
          "in PARTITIONED BY, give every key as bucket(N, column), or every key as a bare column");
    }
    if (!keys.isEmpty() && settings.containsKey("shard_by")) throw saidTwice("shard_by");
    if (!buckets.isEmpty() && settings.containsKey("buckets")) throw saidTwice("buckets");
    keys.addAll(items(settings.get("shard_by")));
    for (String count : items(settings.get("buckets"))) buckets.add(number("buckets", count));

    Map<String, String> shardLike = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (String item : items(settings.get("shard_like"))) {
      String[] sides = item.split("=", 2);
      if (sides.length != 2 || !sides[1].contains(".")) {
        throw new IllegalArgumentException("shard_like takes KEY=TABLE.KEY, not '" + item + "'");
      }
      if (shardLike.put(sides[0].strip(), sides[1].strip()) != null) {
        throw new IllegalArgumentException("shard_like names '" + sides[0] + "' twice");
      }
    }
    String replicas = settings.get("replicas");
    return new Layout(
        keys,
        buckets,
        replicas == null ? null : number("replicas", replicas),
        shardLike,
        Upkeep.columns(settings.getOrDefault("sort_by", "")),
        Upkeep.columns(settings.getOrDefault("primary_key", "")),
        settings.get("order_column"));
  }

  /** The fields that open a transaction. */
  Map<String, Object> toRequest() {
    Map<String, Object> request = new HashMap<>();
    if (!keys.isEmpty()) request.put("shard_by", keys);
    if (!buckets.isEmpty()) request.put("buckets", buckets);
    if (replicas != null) request.put("replicas", replicas);
    if (!shardLike.isEmpty()) request.put("shard_like", shardLike);
    if (!sortBy.isEmpty()) request.put("sort_by", sortBy);
    if (!primaryKey.isEmpty()) request.put("primary_key", primaryKey);
    if (orderColumn != null) request.put("order_column", orderColumn);
    return request;
  }

  private static void addKey(Transform transform, List<String> keys, List<Integer> buckets) {
    NamedReference[] columns = transform.references();
    if (!Set.of("identity", "bucket").contains(transform.name())
        || columns.length != 1
        || columns[0].fieldNames().length != 1) {
      throw new IllegalArgumentException(
          "a key is one column, or bucket(N, column), not " + transform.describe());
    }
    keys.add(columns[0].fieldNames()[0]);
    for (Expression argument : transform.arguments()) {
      if (argument instanceof Literal<?> count) {
        buckets.add(number("bucket()", count.value().toString()));
      }
    }
  }

  private static List<String> items(String list) {
    if (list == null) return List.of();
    return Arrays.stream(list.split(",", -1)).map(String::strip).toList();
  }

  private static int number(String setting, String text) {
    if (!text.strip().matches("[0-9]{1,9}")) {
      throw new IllegalArgumentException(setting + " takes a whole number, not '" + text + "'");
    }
    return Integer.parseInt(text.strip());
  }

  private static IllegalArgumentException saidTwice(String setting) {
    return new IllegalArgumentException(
        "PARTITIONED BY already says what " + setting + " does; leave one of them out");
  }
}
