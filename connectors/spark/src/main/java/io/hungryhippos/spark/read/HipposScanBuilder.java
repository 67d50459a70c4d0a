package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.TableInfo;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.internal.connector.SupportsPushDownCatalystFilters;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Takes a scan's columns, filters and limit. Aggregates and keys are the optimizer package's. */
public final class HipposScanBuilder
    implements SupportsPushDownRequiredColumns,
        SupportsPushDownCatalystFilters,
        SupportsPushDownLimit {
  // The nodes take 1 MiB, and a char is at most three bytes.
  private static final int MAX_FILTER_CHARS = 340_000;

  private final Origin origin;
  private final TableInfo table;
  private final TableInfo.Key dimension;
  private final StringBuilder where = new StringBuilder();
  private StructType columns;
  private long limit = Query.NO_LIMIT;

  public HipposScanBuilder(Origin origin, TableInfo table, CaseInsensitiveStringMap options) {
    // Only load(TABLE), which sets `path`, has used these. Elsewhere they would read the latest.
    boolean earlier = options.containsKey("version") || options.containsKey("as_of");
    if (earlier && !options.containsKey("path")) {
      throw new IllegalArgumentException(
          "outside format(\"hh\"), the options are versionAsOf and timestampAsOf");
    }
    this.origin = origin;
    this.table = table;
    this.dimension = options.containsKey("dimension") ? key(options.get("dimension")) : null;
    this.columns = table.schema();
  }

  private TableInfo.Key key(String name) {
    if (table.key(name) != null) return table.key(name);
    for (TableInfo.Key key : table.keys()) {
      if (key.column().equalsIgnoreCase(name)) return key;
    }
    List<String> keys = table.keys().stream().map(TableInfo.Key::column).toList();
    throw new IllegalArgumentException(
        "the dimension '" + name + "' is not a key of " + table.name()
            + (keys.isEmpty()
                ? ", which has none; leave the option out"
                : "; its keys are " + String.join(", ", keys)));
  }

  @Override
  public Seq<Expression> pushFilters(Seq<Expression> filters) {
    List<Expression> kept = new ArrayList<>();
    for (Expression filter : CollectionConverters.asJava(filters)) {
      String text = Where.of(filter);
      if (text == null || where.length() + text.length() > MAX_FILTER_CHARS) {
        kept.add(filter);
      } else {
        where.append(where.isEmpty() ? "" : " AND ").append(text);
      }
    }
    return CollectionConverters.asScala(kept).toList();
  }

  /** Spark only logs these. The scan's description shows the filter that the nodes get. */
  @Override
  public Predicate[] pushedFilters() {
    return new Predicate[0];
  }

  @Override
  public void pruneColumns(StructType required) {
    // The nodes send whole columns, so Spark must pick a struct's fields itself.
    columns = new StructType();
    for (String name : required.fieldNames()) columns = columns.add(table.schema().apply(name));
  }

  @Override
  public boolean pushLimit(int rows) {
    limit = Math.min(limit, rows);
    return true;
  }

  @Override
  public Scan build() {
    Query query = Query.rows(table, columns, where.toString(), limit);
    RunningReads.beforePlanning(origin.cluster(), table);
    var planner = new Planner(origin, table, query.where());
    return new HipposScan(planner, query, dimension);
  }
}
