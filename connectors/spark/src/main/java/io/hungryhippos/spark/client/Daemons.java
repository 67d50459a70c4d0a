package io.hungryhippos.spark.client;

import java.util.concurrent.ThreadFactory;

/** The connector's own threads, which never keep the JVM from exiting. */
public final class Daemons {
  private Daemons() {}

  public static ThreadFactory named(String name) {
    return work -> {
      Thread thread = new Thread(work, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
