import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;

/** Does what a dashboard tool does, and prints a line for each step. */
final class JdbcClient {
  private JdbcClient() {}

  public static void main(String[] arguments) throws SQLException {
    String password = System.getenv("PGPASSWORD");
    try (Connection connection = DriverManager.getConnection(arguments[0], arguments[1], password)) {
      readMetadata(connection.getMetaData(), connection.getSchema());
      runPrepared(connection);
      readInPieces(connection);
      cancel(connection);
    }
  }

  private static void readMetadata(DatabaseMetaData data, String schema) throws SQLException {
    print("catalogs", data.getCatalogs(), "TABLE_CAT");
    print("schemas", data.getSchemas(), "TABLE_SCHEM");
    print("tables", data.getTables(null, schema, "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
    print(
        "columns",
        data.getColumns(null, schema, "sales", "%"),
        "COLUMN_NAME",
        "TYPE_NAME",
        "DATA_TYPE",
        "REMARKS");
    print("digits", data.getColumns(null, schema, "sales", "price"), "COLUMN_SIZE", "DECIMAL_DIGITS");
    print("primary keys", data.getPrimaryKeys(null, schema, "sales"), "COLUMN_NAME");
    print("foreign keys", data.getImportedKeys(null, schema, "sales"), "FK_NAME");
    print("indexes", data.getIndexInfo(null, schema, "sales", false, true), "INDEX_NAME");
    print("functions", data.getFunctions(null, schema, "%"), "FUNCTION_NAME");
    print("procedures", data.getProcedures(null, schema, "%"), "PROCEDURE_NAME");
    print("privileges", data.getTablePrivileges(null, schema, "none"), "PRIVILEGE");
    print("types", data.getTypeInfo(), "TYPE_NAME");
    System.out.println("keywords: " + data.getSQLKeywords().contains("qualify"));
    System.out.println("isolation: " + data.getDefaultTransactionIsolation());
  }

  /** From the fifth run on, the driver names the statement and asks for binary results. */
  private static void runPrepared(Connection connection) throws SQLException {
    String query = "select day, price, tags, id from sales where id = ? and day >= ?";
    try (PreparedStatement statement = connection.prepareStatement(query)) {
      System.out.println("described: " + statement.getMetaData().getColumnTypeName(2));
      for (int run = 0; run < 7; run++) {
        statement.setLong(1, 2);
        if (run % 2 == 0) {
          statement.setObject(2, LocalDate.of(2024, 1, 1));
        } else {
          statement.setDate(2, java.sql.Date.valueOf("2024-01-01"));
        }
        try (ResultSet rows = statement.executeQuery()) {
          rows.next();
          Object[] tags = (Object[]) rows.getArray(3).getArray();
          System.out.println(
              "row: " + List.of(rows.getDate(1), rows.getBigDecimal(2), List.of(tags), rows.getLong(4)));
        }
      }
    }
  }

  private static void readInPieces(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
    try (Statement outer = connection.createStatement();
        Statement inner = connection.createStatement()) {
      outer.setFetchSize(1000);
      long sum = 0;
      try (ResultSet rows = outer.executeQuery("from range(20000)")) {
        while (rows.next()) {
          sum += rows.getLong(1);
          if (rows.getLong(1) % 5000 == 0) {
            inner.executeQuery("select 1").close();
          }
        }
      }
      System.out.println("sum: " + sum);
    }
    connection.setAutoCommit(true);
  }

  private static void cancel(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setQueryTimeout(1);
      statement.execute("select count(*) from range(1000000000000000)");
    } catch (SQLException error) {
      System.out.println("cancelled: " + error.getSQLState());
    }
    System.out.println("valid: " + connection.isValid(30));
  }

  private static void print(String label, ResultSet rows, String... columns) throws SQLException {
    List<String> found = new ArrayList<>();
    try (rows) {
      while (rows.next()) {
        List<String> values = new ArrayList<>();
        for (String column : columns) {
          values.add(rows.getString(column));
        }
        found.add(String.join("/", values));
      }
    }
    System.out.println(label + ": " + String.join(", ", found));
  }
}
