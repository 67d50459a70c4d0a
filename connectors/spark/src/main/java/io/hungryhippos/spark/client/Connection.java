package io.hungryhippos.spark.client;

import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import javax.net.ssl.SSLException;
import org.apache.spark.TaskContext;

/** A socket to one node, whose waits end if the node freezes or the task is killed. */
final class Connection implements Closeable {
  private static final long POLL_MS = 200;
  private static final long PATIENCE_NS = 5_000_000_000L;

  private final URI node;
  private final Trust trust;
  private final Selector selector;
  private SocketChannel channel;
  private SelectionKey key;
  private Wire wire = new Socket();
  private long maxSilenceNs;

  /** A node that answers probes may be silent for up to `maxSilenceNs`. */
  Connection(URI node, Trust trust, long maxSilenceNs) throws IOException {
    this.node = node;
    this.trust = trust;
    selector = Selector.open();
    try {
      connect();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
    this.maxSilenceNs = maxSilenceNs;
  }

  private void connect() throws IOException {
    boolean tls = node.getScheme().equals("https");
    int port = node.getPort() >= 0 ? node.getPort() : tls ? 443 : 80;
    var address = new InetSocketAddress(node.getHost(), port);
    if (address.isUnresolved()) throw new UnknownHostException("unknown host");
    channel = SocketChannel.open();
    channel.configureBlocking(false);
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    key = channel.register(selector, 0);
    channel.connect(address);
    while (!channel.finishConnect()) await(SelectionKey.OP_CONNECT);
    try {
      if (tls) wire = new TlsWire(trust.engine(node.getHost(), port), wire);
    } catch (SSLException e) {
      // Another node's certificate may be good.
      throw new HipposException("unavailable", node + ": " + trust.explain(e), e);
    }
  }

  void write(byte[] bytes) throws IOException {
    wire.write(ByteBuffer.wrap(bytes));
  }

  /** Reads at least one byte, or returns -1 at the end. */
  int read(ByteBuffer into) throws IOException {
    return wire.read(into);
  }

  private final class Socket implements Wire {
    @Override
    public void write(ByteBuffer bytes) throws IOException {
      // The JDK copies all that it is offered before each write, so it is offered little.
      while (bytes.hasRemaining()) {
        int offered = Math.min(bytes.remaining(), 1 << 18);
        int count = channel.write(bytes.slice(bytes.position(), offered));
        if (count == 0) await(SelectionKey.OP_WRITE);
        bytes.position(bytes.position() + count);
      }
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
      int count;
      while ((count = channel.read(into)) == 0) await(SelectionKey.OP_READ);
      return count;
    }
  }

  private void await(int operation) throws IOException {
    key.interestOps(operation);
    long start = System.nanoTime();
    long lastSignOfLife = start;
    while (selector.select(ready -> {}, POLL_MS) == 0) {
      if (isCancelled()) throw new InterruptedIOException("cancelled");
      if (System.nanoTime() - lastSignOfLife < PATIENCE_NS) continue;
      if (System.nanoTime() - start > maxSilenceNs) {
        throw new SocketTimeoutException("the node does not answer");
      }
      probe();
      lastSignOfLife = System.nanoTime();
    }
  }

  /** A node that is only slow still answers this. */
  private void probe() throws IOException {
    try (var other = new Connection(node, trust, 0)) {
      String request = "OPTIONS * HTTP/1.1\r\nHost: " + node.getRawAuthority() + "\r\n\r\n";
      other.write(request.getBytes(StandardCharsets.US_ASCII));
      other.read(ByteBuffer.allocate(1024));
    }
  }

  static boolean isCancelled() {
    TaskContext task = TaskContext.get();
    return Thread.currentThread().isInterrupted() || (task != null && task.isInterrupted());
  }

  @Override
  public void close() throws IOException {
    try (selector) {
      if (channel != null) channel.close();
    }
  }
}
