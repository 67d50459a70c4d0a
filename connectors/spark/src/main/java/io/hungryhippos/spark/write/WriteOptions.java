package io.hungryhippos.spark.write;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options that say whether a write commits. Those of the table's shape are a Layout. */
final class WriteOptions {
  private WriteOptions() {}

  /** The fields that open a transaction. */
  static Map<String, Object> toRequest(CaseInsensitiveStringMap options) {
    Overwrites.checkOptions(options);
    // Spark ignores an option that it does not know, which would leave the write unconditional.
    if (options.containsKey("ifVersion") || options.containsKey("if-version")) {
      throw new IllegalArgumentException("the option is spelled if_version");
    }
    Map<String, Object> request = new HashMap<>();
    if (options.containsKey("if_version")) {
      String version = String.valueOf(options.get("if_version")).strip();
      if (!version.matches("[0-9]{1,18}")) {
        throw new IllegalArgumentException(
            "if_version takes a whole number, or 0 for no table, not '" + version + "'");
      }
      request.put("if_version", Long.parseLong(version));
    }
    if (options.containsKey("id")) {
      String id = options.get("id");
      if (id == null || id.isEmpty()) {
        throw new IllegalArgumentException("the option id is empty; give one, or leave it out");
      }
      // Spark has no digest of its input, so only the nodes can tell whether rows are the same.
      request.putAll(Map.of("id", id, "compare", true));
    }
    return request;
  }
}
