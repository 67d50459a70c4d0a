package io.hungryhippos.spark.client;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** JSON through the Jackson that Spark brings. */
public final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private Json() {}

  public static byte[] write(Object value) {
    try {
      return MAPPER.writeValueAsBytes(value);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  public static JsonNode read(byte[] text) throws IOException {
    return MAPPER.readTree(text);
  }

  public static <T> List<T> list(JsonNode array, Function<JsonNode, T> convert) {
    List<T> items = new ArrayList<>();
    array.forEach(item -> items.add(convert.apply(item)));
    return items;
  }
}
