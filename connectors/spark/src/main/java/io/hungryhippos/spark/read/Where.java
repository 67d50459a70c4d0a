package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.Types;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.BinaryOperator;
import org.apache.spark.sql.catalyst.expressions.Contains;
import org.apache.spark.sql.catalyst.expressions.EndsWith;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.TimeType;
import org.apache.spark.unsafe.types.UTF8String;
import scala.jdk.javaapi.CollectionConverters;

/** Spark's predicates as the filters of docs/reference/filters.md, where both mean the same. */
public final class Where {
  private static final int MAX_DEPTH = 64;
  private static final int MAX_PATTERN_BYTES = 4096;
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT);

  private static final class StaysInSpark extends Exception {
    private static final long serialVersionUID = 1L;

    StaysInSpark() {
      super(null, null, false, false);
    }
  }

  private Where() {}

  /** Null if Spark must evaluate the predicate itself. */
  public static String of(Expression predicate) {
    try {
      return test(predicate, 0);
    } catch (StaysInSpark e) {
      return null;
    }
  }

  private static void require(boolean condition) throws StaysInSpark {
    if (!condition) throw new StaysInSpark();
  }

  private static String test(Expression e, int depth) throws StaysInSpark {
    require(depth < MAX_DEPTH);
    if (e instanceof And and) return chain(and, " AND ", depth);
    if (e instanceof Or or) return chain(or, " OR ", depth);
    if (e instanceof Not not) return "(NOT " + test(not.child(), depth + 1) + ")";
    if (e instanceof IsNull test) return column(test.child()) + " IS NULL";
    if (e instanceof IsNotNull test) return column(test.child()) + " IS NOT NULL";
    if (e instanceof BinaryComparison comparison) return compare(comparison);
    if (e instanceof In in) return in(in);
    if (e instanceof InSet in) return in(in);
    if (e instanceof StartsWith s) return like(s.left(), escaped(s.right()) + "%");
    if (e instanceof EndsWith s) return like(s.left(), "%" + escaped(s.right()));
    if (e instanceof Contains s) return like(s.left(), "%" + escaped(s.right()) + "%");
    if (e instanceof Like like) return like(like.left(), pattern(like));
    return operand(e);
  }

  /** Flat, because the nodes limit nesting and not length. */
  private static String chain(BinaryOperator root, String word, int depth) throws StaysInSpark {
    List<String> terms = new ArrayList<>();
    Deque<Expression> pending = new ArrayDeque<>(List.of(root));
    while (!pending.isEmpty()) {
      Expression next = pending.pop();
      if (next.getClass() == root.getClass()) {
        pending.push(((BinaryOperator) next).right());
        pending.push(((BinaryOperator) next).left());
      } else {
        terms.add(test(next, depth + 1));
      }
    }
    return "(" + String.join(word, terms) + ")";
  }

  private static String compare(BinaryComparison e) throws StaysInSpark {
    require(e.left().dataType().equals(e.right().dataType()));
    require(!Types.isNested(e.left().dataType()));
    require(!(e.left() instanceof Literal && e.right() instanceof Literal));
    if (!(e instanceof EqualNullSafe)) {
      return operand(e.left()) + " " + e.symbol() + " " + operand(e.right());
    }
    boolean flipped = e.left() instanceof Literal;
    String column = column(flipped ? e.right() : e.left());
    Literal value = literal(flipped ? e.left() : e.right());
    if (value.value() == null) return column + " IS NULL";
    return "(" + column + " IS NOT NULL AND " + column + " = " + operand(value) + ")";
  }

  private static String in(In in) throws StaysInSpark {
    List<Object> values = new ArrayList<>();
    for (Expression item : CollectionConverters.asJava(in.list())) {
      require(item.dataType().equals(in.value().dataType()));
      values.add(literal(item).value());
    }
    return in(in.value(), values);
  }

  private static String in(InSet in) throws StaysInSpark {
    // Spark's hashed sets have their own rules for NaN and -0.0.
    require(!Types.isFloat(in.child().dataType()));
    return in(in.child(), new ArrayList<>(CollectionConverters.asJava(in.hset())));
  }

  private static String in(Expression column, List<Object> values) throws StaysInSpark {
    require(!values.isEmpty() && !Types.isNested(column.dataType()));
    String name = column(column);
    List<String> items = new ArrayList<>();
    for (Object value : values) items.add(constant(value, column.dataType()));
    return name + " IN (" + String.join(", ", items) + ")";
  }

  private static String like(Expression column, String pattern) throws StaysInSpark {
    require(column.dataType().equals(DataTypes.StringType));
    require(pattern.getBytes(StandardCharsets.UTF_8).length <= MAX_PATTERN_BYTES);
    return column(column) + " LIKE " + quote(pattern) + " ESCAPE '!'";
  }

  private static String escaped(Expression text) throws StaysInSpark {
    return text(text).replaceAll("[!%_]", "!$0");
  }

  private static String pattern(Like like) throws StaysInSpark {
    String theirs = text(like.right());
    var ours = new StringBuilder();
    for (int i = 0; i < theirs.length(); i++) {
      char c = theirs.charAt(i);
      boolean escaped = c == like.escapeChar();
      if (escaped) {
        // Any other use of the escape is an error, which is Spark's to report.
        require(++i < theirs.length());
        c = theirs.charAt(i);
        require(c == '%' || c == '_' || c == like.escapeChar());
      }
      if (c == '!' || (escaped && (c == '%' || c == '_'))) ours.append('!');
      ours.append(c);
    }
    return ours.toString();
  }

  private static String text(Expression e) throws StaysInSpark {
    require(e.dataType().equals(DataTypes.StringType) && literal(e).value() != null);
    return text((UTF8String) literal(e).value());
  }

  private static String text(UTF8String value) throws StaysInSpark {
    require(value.isValid() && value.toString().indexOf(0) < 0);
    return value.toString();
  }

  private static Literal literal(Expression e) throws StaysInSpark {
    require(e instanceof Literal);
    return (Literal) e;
  }

  /** Another collation or time zone arrives as a cast, and so is refused here. */
  private static String column(Expression e) throws StaysInSpark {
    require(e instanceof AttributeReference);
    return '"' + ((AttributeReference) e).name().replace("\"", "\"\"") + '"';
  }

  private static String operand(Expression e) throws StaysInSpark {
    return e instanceof Literal value ? constant(value.value(), value.dataType()) : column(e);
  }

  private static String constant(Object value, DataType type) throws StaysInSpark {
    if (value == null) return "NULL";
    if (value instanceof UTF8String text) return quote(text(text));
    if (value instanceof byte[] bytes) return "X'" + HexFormat.of().formatHex(bytes) + "'";
    if (value instanceof Boolean) return value.toString();
    if (type instanceof DecimalType) return ((Decimal) value).toJavaBigDecimal().toPlainString();
    if (value instanceof Float || value instanceof Double) {
      return quote(Double.toString(((Number) value).doubleValue()));
    }
    if (type.equals(DataTypes.IntegerType) || type.equals(DataTypes.LongType)) {
      return value.toString();
    }
    if (type.equals(DataTypes.DateType)) {
      LocalDate date = LocalDate.ofEpochDay((Integer) value);
      require(date.getYear() >= 1 && date.getYear() <= 9999);
      return quote(date.toString());
    }
    if (type instanceof TimeType) return quote(LocalTime.ofNanoOfDay((Long) value).toString());
    require(type.equals(DataTypes.TimestampType) || type.equals(DataTypes.TimestampNTZType));
    long micros = (Long) value;
    int nanos = Math.floorMod(micros, 1_000_000) * 1000;
    var time = LocalDateTime.ofEpochSecond(Math.floorDiv(micros, 1_000_000), nanos, ZoneOffset.UTC);
    require(time.getYear() >= 1 && time.getYear() <= 9999);
    return quote(TIME.format(time));
  }

  private static String quote(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
