package io.hungryhippos.spark.write;

import io.hungryhippos.spark.change.Upkeep;
import io.hungryhippos.spark.client.Types;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsV1OverwriteWithSaveAsTable;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableInfo;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** What CREATE TABLE asks for. What a table could not honour is refused. */
public final class Definition {
  // Spark names Parquet when the user names no format.
  private static final Set<String> FORMATS = Set.of("hh", "parquet");

  private final StructType schema;
  private final Transform[] partitionedBy;
  private final Map<String, String> settings = new HashMap<>();
  private final Map<String, Object> upkeep = new HashMap<>();
  private boolean hasLocation;
  private String format = "";

  public Definition(TableInfo table) {
    StructType columns = new StructType();
    for (Column column : table.columns()) {
      String name = column.name();
      columns = columns.add(name, Types.stored(name, column.dataType(), column.nullable()));
    }
    schema = columns;
    partitionedBy = table.partitions();
    table.properties().forEach((name, value) -> set(name.toLowerCase(Locale.ROOT), value));
  }

  StructType schema() {
    return schema;
  }

  /** The request that sets the properties that are not the layout's; empty if there are none. */
  Map<String, Object> upkeep() {
    return upkeep;
  }

  /**
   * Whether this may be saveAsTable in the mode overwrite, which Spark turns into REPLACE TABLE. It
   * marks that with an option for our format, and otherwise names its default format.
   */
  boolean mayBeSaveAsTable(CaseInsensitiveStringMap options) {
    return format.equals("parquet")
        || options.containsKey(SupportsV1OverwriteWithSaveAsTable.OPTION_NAME);
  }

  /** A write's options add to the table's properties. */
  Layout layout(CaseInsensitiveStringMap options) {
    // save(TABLE) passes the table's name as both.
    if (hasLocation && !options.containsKey("path")) {
      throw new IllegalArgumentException("the cluster places a table's files; leave LOCATION out");
    }
    Map<String, String> all = new HashMap<>(settings);
    all.putAll(options);
    return Layout.of(partitionedBy, new CaseInsensitiveStringMap(all));
  }

  private void set(String name, String value) {
    // Spark repeats each of OPTIONS under this prefix.
    if (name.equals(TableCatalog.PROP_OWNER) || name.startsWith(TableCatalog.OPTION_PREFIX)) return;
    if (name.equals(TableCatalog.PROP_LOCATION)) {
      hasLocation = true;
    } else if (name.equals(TableCatalog.PROP_PROVIDER)) {
      format = value.toLowerCase(Locale.ROOT);
      if (!FORMATS.contains(format)) {
        throw new IllegalArgumentException("a table cannot be " + value + "; leave USING out");
      }
    } else if (Layout.SETTINGS.contains(name)) {
      settings.put(name, value);
    } else if (Upkeep.PROPERTIES.contains(name)) {
      Upkeep.set(upkeep, name, value);
    } else {
      throw new IllegalArgumentException(
          "a table has no property '%s'; it has %s, retention and auto_compact"
              .formatted(name, String.join(", ", Layout.SETTINGS)));
    }
  }
}
