package io.hungryhippos.spark.change;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.HipposException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The upkeep for which SQL has no statement, as in {@code CALL hh.system.undrop('sales')}. */
public final class Procedures {
  private static final String[] NAMESPACE = {"system"};
  private static final ProcedureParameter TABLE =
      ProcedureParameter.in("table", DataTypes.StringType).build();
  private static final ProcedureParameter IF_VERSION =
      ProcedureParameter.in("if_version", DataTypes.LongType).defaultValue("NULL").build();
  private static final String COUNTS =
      "rows_added BIGINT, rows_removed BIGINT, parts_added BIGINT, parts_removed BIGINT";
  private static final StructType CHANGED =
      StructType.fromDDL(
          "`table` STRING, version BIGINT, `rows` BIGINT, changed BOOLEAN, " + COUNTS);
  private static final StructType HISTORY =
      StructType.fromDDL(
          "version BIGINT, `time` TIMESTAMP, `change` STRING, name STRING, `rows` BIGINT,"
              + " bytes BIGINT, "
              + COUNTS
              + ", `user` STRING, id STRING");
  private static final StructType VACUUMED =
      StructType.fromDDL(
          "`table` STRING, dropped BOOLEAN, oldest_version BIGINT, versions_expired BIGINT,"
              + " parts_removed BIGINT, bytes_freed BIGINT");

  private final String catalog;
  private final Cluster cluster;

  public Procedures(String catalog, Cluster cluster) {
    this.catalog = catalog;
    this.cluster = cluster;
  }

  public Identifier[] list(String[] namespace) {
    if (namespace.length > 0 && !isOurs(namespace)) return new Identifier[0];
    return all().stream().map(p -> Identifier.of(NAMESPACE, p.name())).toArray(Identifier[]::new);
  }

  public UnboundProcedure load(Identifier name) {
    for (Procedure procedure : all()) {
      if (isOurs(name.namespace()) && procedure.name().equalsIgnoreCase(name.name())) {
        return procedure;
      }
    }
    throw new IllegalArgumentException(
        "there is no procedure %s; there are %s".formatted(name, Arrays.toString(list(NAMESPACE))));
  }

  private static boolean isOurs(String[] namespace) {
    return namespace.length == 1 && namespace[0].equalsIgnoreCase(NAMESPACE[0]);
  }

  private List<Procedure> all() {
    var version = ProcedureParameter.in("version", DataTypes.LongType).build();
    return List.of(
        new Procedure(
            "compact",
            "merges and orders a table's small parts",
            List.of(TABLE, optionalText("sort_by"), flag("all"), IF_VERSION),
            CHANGED,
            this::compact),
        new Procedure(
            "history",
            "lists a table's retained versions",
            List.of(TABLE),
            HISTORY,
            arguments -> cluster.get(path(arguments) + "/history")),
        new Procedure(
            "rollback",
            "makes a new version that is like an earlier one",
            List.of(TABLE, version, IF_VERSION),
            CHANGED,
            arguments -> change(arguments, "/rollback", Map.of("version", arguments.getLong(1)))),
        new Procedure(
            "undrop",
            "brings back the table last dropped under a name",
            List.of(TABLE, IF_VERSION),
            CHANGED,
            arguments -> change(arguments, "/undrop", Map.of())),
        new Procedure(
            "vacuum",
            "removes the versions of a table whose retention has ended",
            List.of(TABLE, optionalText("retain"), flag("dry_run")),
            VACUUMED,
            this::vacuum));
  }

  private static ProcedureParameter optionalText(String name) {
    return ProcedureParameter.in(name, DataTypes.StringType).defaultValue("NULL").build();
  }

  private static ProcedureParameter flag(String name) {
    return ProcedureParameter.in(name, DataTypes.BooleanType).defaultValue("false").build();
  }

  private Iterable<JsonNode> compact(InternalRow arguments) {
    Map<String, Object> request = new HashMap<>(Map.of("all", arguments.getBoolean(2)));
    if (!arguments.isNullAt(1)) request.put("sort_by", Upkeep.columns(arguments.getString(1)));
    return change(arguments, "/compact", request);
  }

  private Iterable<JsonNode> vacuum(InternalRow arguments) {
    Map<String, Object> request = new HashMap<>();
    request.put("table", String.join(".", table(arguments)));
    request.put("dry_run", arguments.getBoolean(2));
    if (!arguments.isNullAt(1)) request.put("retain_s", Upkeep.seconds(arguments.getString(1)));
    JsonNode reply = cluster.change("POST", "/v1/vacuum", request);
    cluster.settleOn(table(arguments).get(0));
    if (!reply.required("complete").asBoolean()) {
      throw new HipposException(
          "unavailable",
          "expired data is left, so repeat the vacuum later: " + reply.findValues("left"));
    }
    return reply.required("tables");
  }

  /** The last argument is `if_version`. */
  private Iterable<JsonNode> change(InternalRow arguments, String route, Map<String, ?> fields) {
    Map<String, Object> request = new HashMap<>(fields);
    int last = arguments.numFields() - 1;
    if (!arguments.isNullAt(last)) request.put("if_version", arguments.getLong(last));
    JsonNode reply = cluster.change("POST", path(arguments) + route, request);
    List<String> table = table(arguments);
    CachedRows.renew(catalog, table.get(0), table.get(1));
    return List.of(reply);
  }

  private String path(InternalRow arguments) {
    List<String> table = table(arguments);
    return Cluster.tablePath(table.get(0), table.get(1));
  }

  /** The project and the table that the first argument names. */
  private List<String> table(InternalRow arguments) {
    String name = arguments.getString(0);
    List<String> parts = List.of(name.split("\\.", -1));
    if (parts.size() == 1) return List.of(cluster.defaultProject(), name);
    if (parts.size() == 2) return parts;
    if (parts.size() == 3 && parts.get(0).equalsIgnoreCase(catalog)) return parts.subList(1, 3);
    throw new IllegalArgumentException("a table is TABLE or PROJECT.TABLE, not '" + name + "'");
  }
}
