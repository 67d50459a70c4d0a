package io.hungryhippos.spark.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.types.StructType;

/** One version of a table. `name` is `project.table`, and `bytes` is one replica's. */
public record TableInfo(
    String name,
    String id,
    long version,
    long rows,
    long bytes,
    int replicas,
    StructType schema,
    Map<String, Integer> columnIds,
    List<Key> keys,
    List<String> sortBy,
    List<String> primaryKey,
    long retentionSeconds,
    boolean autoCompact)
    implements Serializable {

  /** A key and its sharding table. `pins` maps hashes to buckets. */
  public record Key(
      String column, int buckets, String identity, String encoding, Map<Integer, Integer> pins)
      implements Serializable {

    public static Key from(JsonNode key) {
      Map<Integer, Integer> pins = new HashMap<>();
      key.required("pin_list").forEach(pin -> pins.put(pin.get(0).asInt(), pin.get(1).asInt()));
      return new Key(
          key.required("column").asText(),
          key.required("buckets").asInt(),
          key.required("sharding").asText(),
          key.required("encoding").asText(),
          pins);
    }
  }

  /** From the reply to `GET /v1/tables/{table}`. */
  public static TableInfo from(JsonNode table) {
    Map<String, Integer> columnIds = new HashMap<>();
    for (JsonNode column : table.required("columns")) {
      columnIds.put(column.required("name").asText(), column.required("id").asInt());
    }
    return new TableInfo(
        table.required("name").asText(),
        table.required("id").asText(),
        table.required("version").asLong(),
        table.required("rows").asLong(),
        table.required("bytes").asLong(),
        table.required("replicas").asInt(),
        Types.schema(table.required("columns")),
        columnIds,
        Json.list(table.required("keys"), Key::from),
        Json.list(table.required("sort_by"), JsonNode::asText),
        Json.list(table.path("primary_key"), JsonNode::asText),
        table.required("retention_s").asLong(),
        table.required("auto_compact").asBoolean());
  }

  public String path() {
    int dot = name.indexOf('.');
    return Cluster.tablePath(name.substring(0, dot), name.substring(dot + 1));
  }

  /** Null if the column is not a key. */
  public Key key(String column) {
    return keys.stream().filter(key -> key.column().equals(column)).findAny().orElse(null);
  }
}
