package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.TableInfo;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * What a scan asks of the nodes, and what it makes of their replies. The replies hold `columns`,
 * then `aggregates`. If `grouped`, the columns are the grouping. `where` may be empty.
 */
public record Query(
    String tableId,
    long version,
    String where,
    long limit,
    boolean grouped,
    List<Column> columns,
    List<Aggregate> aggregates,
    List<Output> outputs)
    implements Serializable {

  static final long NO_LIMIT = Long.MAX_VALUE;

  public record Column(String name, DataType type) implements Serializable {}

  /** `column` is null to count rows. `type` is that of the node's result. */
  public record Aggregate(String function, String column, DataType type) implements Serializable {
    @Override
    public String toString() {
      return function + "(" + (column == null ? "*" : column) + ")";
    }
  }

  /**
   * Column `source` of the replies, read as the field's type. If a sum is too large for a BIGINT,
   * it fails if `checked` and wraps otherwise.
   */
  public record Output(StructField field, int source, boolean checked) implements Serializable {}

  static Query rows(TableInfo table, StructType schema, String where, long limit) {
    List<Column> columns = new ArrayList<>();
    List<Output> outputs = new ArrayList<>();
    for (StructField field : schema.fields()) {
      outputs.add(new Output(field, columns.size(), false));
      columns.add(new Column(field.name(), field.dataType()));
    }
    return new Query(table.id(), table.version(), where, limit, false, columns, List.of(), outputs);
  }

  public Query groupedBy(List<Column> groups, List<Aggregate> functions, List<Output> results) {
    return new Query(tableId, version, where, limit, true, groups, functions, results);
  }

  public Query with(Output extra) {
    List<Output> all = new ArrayList<>(outputs);
    all.add(extra);
    return new Query(tableId, version, where, limit, grouped, columns, aggregates, all);
  }

  public boolean isPlain() {
    return !grouped && limit == NO_LIMIT;
  }

  /** The table's column that an output shows, or null for an aggregate. */
  public Column columnOf(int output) {
    int source = outputs.get(output).source();
    return source < columns.size() ? columns.get(source) : null;
  }

  /** The first output that shows the column, or -1. */
  int outputOf(String column) {
    for (int i = 0; i < outputs.size(); i++) {
      if (columnOf(i) != null && columnOf(i).name().equals(column)) return i;
    }
    return -1;
  }

  StructType schema() {
    return new StructType(outputs.stream().map(Output::field).toArray(StructField[]::new));
  }

  List<DataType> replyTypes() {
    List<DataType> types = new ArrayList<>();
    columns.forEach(column -> types.add(column.type()));
    aggregates.forEach(aggregate -> types.add(aggregate.type()));
    return types;
  }

  String path() {
    return grouped ? "/v1/aggregate" : "/v1/scan";
  }

  Map<String, Object> request(List<String> parts, long maxRows) {
    Map<String, Object> request = new HashMap<>();
    request.putAll(Map.of("table_id", tableId, "version", version, "parts", parts));
    request.put(grouped ? "group_by" : "columns", names());
    if (!where.isEmpty()) request.put("where", where);
    if (grouped) request.put("aggregates", aggregates.stream().map(Query::json).toList());
    if (maxRows != NO_LIMIT) request.put("limit", maxRows);
    return request;
  }

  private static Map<String, String> json(Aggregate aggregate) {
    return aggregate.column() == null
        ? Map.of("function", aggregate.function())
        : Map.of("function", aggregate.function(), "column", aggregate.column());
  }

  private List<String> names() {
    return columns.stream().map(Column::name).collect(Collectors.toList());
  }

  String describe() {
    return "version: " + version
        + (where.isEmpty() ? "" : ", PushedFilters: [" + where + "]")
        + (grouped ? ", PushedAggregates: " + aggregates + ", PushedGroupBy: " + names() : "")
        + (limit == NO_LIMIT ? "" : ", PushedLimit: " + limit);
  }
}
