package io.hungryhippos.spark.write;

import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Refuses the overwrites that mean only some partitions. A table's partitions are hash buckets,
 * which hold unrelated values, and its keys need not be the columns that the user has in mind. So
 * nothing but a condition can say which rows should go.
 */
public final class Overwrites {
  private static final String OPTION = "partitionOverwriteMode";
  private static final String SETTING = SQLConf.PARTITION_OVERWRITE_MODE().key();
  private static final String SOME_ROWS =
      "To replace some rows, use writeTo(TABLE).overwrite(CONDITION), or INSERT INTO TABLE REPLACE"
          + " WHERE.";

  private Overwrites() {}

  /** Ignoring these options of other connectors would overwrite every row. */
  static void checkOptions(CaseInsensitiveStringMap options) {
    if (options.containsKey("replaceWhere") || options.containsKey("replace_where")) {
      throw new IllegalArgumentException("there is no option replaceWhere. " + SOME_ROWS);
    }
    if (!"static".equalsIgnoreCase(options.getOrDefault(OPTION, "static"))) {
      throw refused(OPTION + "=" + options.get(OPTION), "set that option to static");
    }
  }

  /** For a write that is about to replace every row. As in Spark, the option beats the setting. */
  static void checkMeansEveryRow(CaseInsensitiveStringMap options) {
    checkOptions(options);
    boolean dynamic = SQLConf.get().partitionOverwriteMode().toString().equals("DYNAMIC");
    if (dynamic && !options.containsKey(OPTION)) throw dynamic();
  }

  static IllegalArgumentException dynamic() {
    return refused("a dynamic partition overwrite", "overwrite with " + SETTING + "=static");
  }

  public static IllegalArgumentException partitionClause() {
    return refused("PARTITION", "leave PARTITION out");
  }

  private static IllegalArgumentException refused(String what, String everyRow) {
    return new IllegalArgumentException(
        what
            + " is refused, since a table's partitions are hash buckets; nothing was written. "
            + SOME_ROWS
            + (" To replace every row, " + everyRow + "."));
  }
}
