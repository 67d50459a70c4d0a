package io.hungryhippos.spark.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Locale;

/**
 * The body of a successful HTTP reply, read from the socket into the caller's buffer. The JDK's
 * HttpClient passes a body between threads in new 16 KiB buffers, and with it a full scan takes
 * Spark about half as much processor time again.
 */
public final class Reply implements AutoCloseable {
  private static final int MAX_LINE_BYTES = 8192;
  private static final int MAX_HEADERS = 100;
  private static final int MAX_JSON_BYTES = 1 << 30;

  private final Connection connection;
  private final ByteBuffer ahead = ByteBuffer.allocate(4096).flip();
  private boolean moreChunks;
  private long remaining; // Of the chunk, or else of the body.

  private Reply(Connection connection) {
    this.connection = connection;
  }

  /** Throws HipposException for a failure that the node reports. Owns `connection`. */
  static Reply over(Connection connection, String head, byte[] body) throws IOException {
    Reply reply = new Reply(connection);
    try {
      reply.exchange(head, body);
      return reply;
    } catch (IOException | RuntimeException e) {
      reply.close();
      throw e;
    }
  }

  private void exchange(String head, byte[] body) throws IOException {
    connection.write(head.getBytes(StandardCharsets.US_ASCII));
    try {
      connection.write(body);
    } catch (InterruptedIOException e) { // Cancelled, or the node is frozen.
      throw e;
    } catch (IOException e) {
      readStatus(); // A node that refuses a request may say why and hang up, with the body unread.
      throw e;
    }
    readStatus();
  }

  private void readStatus() throws IOException {
    String status = line();
    if (!status.startsWith("HTTP/1.")) throw new IOException("the reply is not HTTP");
    readHeaders();
    if (status.startsWith(" 200", 8)) return;
    JsonNode error = json().path("error");
    if (!error.has("code")) throw new IOException(status + ", and not in a node's words");
    throw HipposException.from(error);
  }

  private void readHeaders() throws IOException {
    for (int i = 0; i < MAX_HEADERS; i++) {
      String header = line().toLowerCase(Locale.ROOT);
      if (header.isEmpty()) return;
      String value = header.substring(header.indexOf(':') + 1).trim();
      if (header.startsWith("content-length:")) remaining = size(value, 10);
      if (header.startsWith("transfer-encoding:")) moreChunks = value.equals("chunked");
    }
    throw new IOException("the reply has too many headers");
  }

  JsonNode json() throws IOException {
    var text = new ByteArrayOutputStream();
    ByteBuffer piece = ByteBuffer.allocate(16384);
    while (read(piece.clear())) {
      text.write(piece.array(), 0, piece.position());
      if (text.size() > MAX_JSON_BYTES) throw new IOException("the reply is too long");
    }
    return Json.read(text.toByteArray());
  }

  public void readFully(ByteBuffer into) throws IOException {
    while (into.hasRemaining()) {
      if (!read(into)) throw new EOFException("the reply ended early");
    }
  }

  private boolean read(ByteBuffer into) throws IOException {
    if (remaining == 0 && moreChunks) {
      String line = line();
      remaining = size(line.isEmpty() ? line() : line, 16);
      moreChunks = remaining > 0;
    }
    if (remaining == 0) return false;
    int wanted = (int) Math.min(remaining, into.remaining());
    int count;
    if (ahead.hasRemaining()) {
      count = Math.min(wanted, ahead.remaining());
      into.put(into.position(), ahead, ahead.position(), count);
      ahead.position(ahead.position() + count);
    } else {
      count = receive(into.slice(into.position(), wanted));
    }
    into.position(into.position() + count);
    remaining -= count;
    return true;
  }

  private int receive(ByteBuffer into) throws IOException {
    int count = connection.read(into);
    if (count < 0) throw new EOFException("the connection was cut");
    return count;
  }

  private String line() throws IOException {
    var line = new StringBuilder();
    while (line.length() < MAX_LINE_BYTES) {
      if (!ahead.hasRemaining()) {
        receive(ahead.clear());
        ahead.flip();
      }
      char next = (char) (ahead.get() & 0xff);
      if (next == '\n') return line.toString().strip();
      line.append(next);
    }
    throw new IOException("the reply has an overlong line");
  }

  private static long size(String text, int radix) throws IOException {
    try {
      return Integer.toUnsignedLong(Integer.parseUnsignedInt(text, radix));
    } catch (NumberFormatException e) {
      throw new IOException("the reply has a malformed length", e);
    }
  }

  @Override
  public void close() {
    try {
      connection.close();
    } catch (IOException ignored) {
      // Nothing more is wanted from this socket.
    }
  }
}
