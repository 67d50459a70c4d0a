package io.hungryhippos.spark.client;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;

/** The store's type names and Spark's types. */
public final class Types {
  private static final Pattern DECIMAL = Pattern.compile("decimal\\((\\d+),(\\d+)\\)");
  private static final Map<String, DataType> PLAIN =
      Map.of(
          "bool", DataTypes.BooleanType,
          "int32", DataTypes.IntegerType,
          "int64", DataTypes.LongType,
          "float32", DataTypes.FloatType,
          "float64", DataTypes.DoubleType,
          "date", DataTypes.DateType,
          "timestamp", DataTypes.TimestampNTZType,
          "timestamptz", DataTypes.TimestampType,
          "string", DataTypes.StringType,
          "binary", DataTypes.BinaryType);

  private Types() {}

  public static DataType toSpark(String name) {
    if (PLAIN.containsKey(name)) return PLAIN.get(name);
    Matcher decimal = DECIMAL.matcher(name);
    if (!decimal.matches()) {
      throw new HipposException("unsupported", "the Spark connector cannot read the type " + name);
    }
    return new DecimalType(Integer.parseInt(decimal.group(1)), Integer.parseInt(decimal.group(2)));
  }

  /** Refuses a type that the store lacks, which includes text with a collation. */
  public static String fromSpark(DataType type) {
    if (type instanceof DecimalType decimal) {
      return "decimal(" + decimal.precision() + "," + decimal.scale() + ")";
    }
    for (var entry : PLAIN.entrySet()) {
      if (entry.getValue().equals(type)) return entry.getKey();
    }
    throw new HipposException(
        "invalid",
        "a table cannot hold the type "
            + type.sql()
            + "; cast it to BOOLEAN, INT, BIGINT, FLOAT, DOUBLE, DECIMAL, DATE, TIMESTAMP,"
            + " TIMESTAMP_NTZ, STRING or BINARY");
  }
}
