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
    List<Key> keys)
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

  /** The latest version if `version` is null. */
  public static TableInfo load(Cluster cluster, String project, String table, Long version) {
    String query = version == null ? "" : "?version=" + version;
    return from(cluster.get(Cluster.tablePath(project, table) + query));
  }

  /** From the reply to `GET /v1/tables/{table}`. */
  public static TableInfo from(JsonNode table) {
    StructType schema = new StructType();
    for (JsonNode column : table.required("columns")) {
      schema = schema.add(column.get("name").asText(), Types.toSpark(column.get("type").asText()));
    }
    return new TableInfo(
        table.required("name").asText(),
        table.required("id").asText(),
        table.required("version").asLong(),
        table.required("rows").asLong(),
        table.required("bytes").asLong(),
        table.required("replicas").asInt(),
        schema,
        Json.list(table.required("keys"), Key::from));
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
