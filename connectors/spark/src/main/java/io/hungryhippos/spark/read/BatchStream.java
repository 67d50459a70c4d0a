package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Json;
import io.hungryhippos.spark.client.Reply;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.flatbuf.Schema;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * One reply's Arrow IPC stream. Arrow's own reader hides the batches' metadata, which says where
 * the stream ends, and its allocator needs JVM flags; so the messages are read here.
 */
final class BatchStream implements AutoCloseable {
  private static final int MAX_HEADER_BYTES = 16 << 20;
  private static final int MAX_BODY_BYTES = Integer.MAX_VALUE - 64;
  // The JDK reads through a native buffer as large as the one that it is offered.
  private static final int READ_BYTES = 1 << 18;

  /** Where one column's buffers start in `body`. `validity` is -1 if there are no NULLs. */
  record Column(byte[] body, int rows, int validity, int values, int text, List<Column> children) {}

  private final Reply reply;
  private final List<DataType> types;
  private final Column[] columns;
  private byte[] body = new byte[0];
  private long received;
  private int rows;
  private String resume;
  private int nextNode;
  private int nextBuffer;

  BatchStream(Reply reply, List<DataType> types) {
    this.reply = reply;
    this.types = types;
    this.columns = new Column[types.size()];
  }

  int rows() {
    return rows;
  }

  /** With this in the request, any node goes on after this batch. */
  String resume() {
    return resume;
  }

  /** Valid until the next batch. */
  Column column(int index) {
    return columns[index];
  }

  /** False at the end, once the node's count of rows has matched ours. */
  boolean next() throws IOException {
    try {
      Message message = message();
      if (message.headerType() == MessageHeader.Schema) {
        expect(((Schema) message.header(new Schema())).fieldsLength() == types.size());
        message = message();
      }
      expect(message.headerType() == MessageHeader.RecordBatch);
      if (isEnd(message)) return false;
      locate((RecordBatch) message.header(new RecordBatch()), message.bodyLength());
      // Such a node would answer a resumed request with the first rows again.
      if (rows > 0 && resume == null) throw HipposException.oldNode();
      received += rows;
      return true;
    } catch (IndexOutOfBoundsException e) {
      throw new IOException("the reply is a malformed Arrow stream", e);
    }
  }

  private Message message() throws IOException {
    ByteBuffer prefix = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN);
    reply.readFully(prefix);
    int size = prefix.getInt(4);
    if (size == 0) throw new IOException("the rows ended without the node's count of them");
    expect(prefix.getInt(0) == -1 && size > 0 && size <= MAX_HEADER_BYTES);
    ByteBuffer header = ByteBuffer.allocate(size);
    reply.readFully(header);
    Message message = Message.getRootAsMessage(header.flip());
    long length = message.bodyLength();
    expect(length >= 0 && length <= MAX_BODY_BYTES);
    if (length > body.length) body = new byte[(int) Math.min(length * 9 / 8, MAX_BODY_BYTES)];
    for (long done = 0; done < length; done += READ_BYTES) {
      reply.readFully(ByteBuffer.wrap(body, (int) done, (int) Math.min(READ_BYTES, length - done)));
    }
    return message;
  }

  private boolean isEnd(Message message) throws IOException {
    resume = null;
    for (int i = 0; i < message.customMetadataLength(); i++) {
      KeyValue entry = message.customMetadata(i);
      byte[] value = entry.value().getBytes(StandardCharsets.UTF_8);
      if (entry.key().equals("hh.resume")) resume = entry.value();
      if (entry.key().equals("hh.error")) throw HipposException.from(Json.read(value));
      if (entry.key().equals("hh.end")) {
        long sent = Json.read(value).path("rows").asLong(-1);
        if (sent == received) return true;
        // Not an IOException: after a gap, no other node can tell where to resume.
        throw new IllegalStateException("a node sent " + sent + " rows, but " + received + " came");
      }
    }
    return false;
  }

  /** Checks every buffer's size, because the vectors read without bounds checks. */
  private void locate(RecordBatch batch, long bodyBytes) throws IOException {
    expect(batch.compression() == null);
    expect(batch.length() >= 0 && batch.length() <= Integer.MAX_VALUE);
    rows = (int) batch.length();
    if (rows == 0) return;
    nextNode = 0;
    nextBuffer = 0;
    for (int i = 0; i < columns.length; i++) {
      columns[i] = locate(batch, types.get(i), bodyBytes);
      expect(columns[i].rows == rows);
    }
    expect(nextNode == batch.nodesLength());
  }

  private Column locate(RecordBatch batch, DataType type, long bodyBytes) throws IOException {
    expect(nextNode < batch.nodesLength());
    FieldNode node = batch.nodes(nextNode++);
    long length = node.length();
    expect(length >= 0 && length <= Integer.MAX_VALUE);
    Buffer bitmap = buffer(batch);
    int validity = node.nullCount() == 0 ? -1 : start(bitmap, length, bodyBytes);
    boolean isStruct = type instanceof StructType;
    long slots = length > 0 && ArrowVector.hasOffsets(type) ? length + 1 : length;
    int values = isStruct ? 0 : start(buffer(batch), slots * ArrowVector.bits(type), bodyBytes);
    int text = ArrowVector.isText(type) ? start(buffer(batch), 0, bodyBytes) : 0;
    List<Column> children = new ArrayList<>();
    for (DataType inner : ArrowVector.children(type)) {
      Column child = locate(batch, inner, bodyBytes);
      expect(!isStruct || child.rows >= length);
      children.add(child);
    }
    return new Column(body, (int) length, validity, values, text, children);
  }

  private Buffer buffer(RecordBatch batch) throws IOException {
    expect(nextBuffer < batch.buffersLength());
    return batch.buffers(nextBuffer++);
  }

  private static int start(Buffer buffer, long bits, long bodyBytes) throws IOException {
    expect(buffer.offset() >= 0 && buffer.length() >= (bits + 7) / 8);
    expect(buffer.length() <= bodyBytes - buffer.offset());
    return (int) buffer.offset();
  }

  private static void expect(boolean condition) throws IOException {
    if (!condition) throw new IOException("the reply is not the Arrow stream that was asked for");
  }

  @Override
  public void close() {
    reply.close();
  }
}
