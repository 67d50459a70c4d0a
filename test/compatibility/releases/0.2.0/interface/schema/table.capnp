@0xc301bdeeb8f05dff;
# A table's shape and its parts. Stored in manifests and sent between processes.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("hh::schema");

struct Id {
  # 128 random bits; as text, 32 hexadecimal digits, `high` first.
  high @0 :UInt64;
  low @1 :UInt64;
}

struct Type {
  kind @0 :Kind;
  precision @1 :UInt8;  # Decimals only.
  scale @2 :UInt8;
  name @3 :Text;
  # Lists, structs and maps only: the whole type as docs/reference/types.md spells it, such as "list<int64>".
  # As text it can nest deeper than a message can.

  enum Kind {
    boolean @0;
    int32 @1;
    int64 @2;
    float32 @3;
    float64 @4;
    decimal @5;
    date @6;
    timestamp @7;    # Microseconds, with no zone.
    timestamptz @8;  # Microseconds since the epoch, in UTC.
    string @9;
    binary @10;
    time @11;        # Microseconds since midnight.
    list @12;
    structure @13;
    map @14;
  }
}

struct Column {
  id @0 :Int32;  # The Parquet field id. Never reused within a table.
  name @1 :Text;
  type @2 :Type;
  addedLater @3 :Bool;  # The table once lacked it, so an input may too.
}

struct Notation {
  # How dates and numbers were written in the text that a table has taken.
  dayFirst @0 :Bool;
  monthFirst @1 :Bool;
  decimalPoint @2 :Bool;
  decimalComma @3 :Bool;
}

enum RecordFormat {
  unsettled @0;  # The first record that makes a row will settle it.
  json @1;
  csv @2;
  debezium @3;
}

struct StreamPosition {
  # How far a table has taken the records of one Kafka topic.
  source @0 :Text;          # The topic's name at its brokers, "@", and its id there.
  offsets @1 :List(Int64);  # The next one to take, in each partition.
  format @2 :RecordFormat;
  records @3 :UInt64;       # Taken so far, with those that were rejected.
  rejected @4 :UInt64;
}

struct Key {
  # A key column and its sharding table.
  column @0 :Int32;
  encoding @1 :Type;  # The widest type whose values hash like the column's.
  buckets @2 :UInt32;
  pins @3 :List(Pin);  # Ascending by hash.

  struct Pin {
    hash @0 :UInt32;
    bucket @1 :UInt32;
  }
}

struct Layout {
  columns @0 :List(Column);
  keys @1 :List(Key);
  replicas @2 :UInt32;
  lastColumnId @3 :Int32;  # The highest id ever given, including dropped columns'.
  primaryKey @4 :List(Int32);
  orderColumn @5 :Int32;  # Unless 0, the row with its greatest value wins, and not the last written.
}

struct Value {
  union {
    none @0 :Void;
    integer @1 :Int64;  # Also booleans, dates (days), times and timestamps (microseconds).
    real @2 :Float64;
    decimal @3 :Data;   # The unscaled value: 16 bytes, little-endian two's complement.
    bytes @4 :Data;
  }
}

struct PartStats {
  columns @0 :List(ColumnStats);  # Ascending by id. Nothing is known of a column left out.

  struct ColumnStats {
    column @0 :Int32;
    nulls @1 :UInt64;
    nans @2 :UInt64;
    lower @3 :Value;  # Bounds of the values that are neither NULL nor NaN; `none` is unbounded.
    upper @4 :Value;
  }
}

struct Part {
  id @0 :Id;
  transaction @1 :Id;     # Names the folder that holds the file.
  cell @2 :List(UInt16);  # One number per key: with `grid`, the box that its rows are in.
  rows @3 :UInt64;
  bytes @4 :UInt64;
  blocks @5 :UInt32;
  tailOffset @6 :UInt64;  # The tail holds the checksums of all bytes before it, and the footer.
  tailCrc @7 :UInt32;     # CRC32C from `tailOffset` to the end of the file.
  stats @8 :Data;
  # A PartStats message, which stays encoded until a filter needs it. In a segment only the first
  # key's runs list every column, and the other files only the key that they are sorted by.
  compacted @9 :Bool;
  sortedBy @10 :List(Int32);  # The columns that order its rows: ascending, with NULL last.
  original @11 :Id;  # If it was imported: the id that it has in images.
  grid @12 :List(UInt16);
  # For each key, a power of two: a row's bucket modulo this is the number in `cell`. If the list is
  # empty, these are the keys' bucket counts.
  bucketRows @13 :List(List(UInt32));
  # Of a fresh part: for each key that it spans, its rows in each bucket of the box, in order.
  kind @14 :Kind;
  key @15 :UInt8;          # Of a run or a guard: the index of the key that it is sorted by.
  holder @16 :Id;          # If it has only one copy: the node that keeps it.
  digest @17 :UInt64;      # Of a run or a guard: the sum of its rows' hashes.
  blockRows @18 :List(UInt32);  # The same, so that it can be rebuilt block for block.
  origins @19 :Origins;    # Of a fresh part that a compaction has merged.

  enum Kind {
    fresh @0;
    sorted @1;
    guard @2;
  }
}

struct Mark {
  # Rows of one part that a commit has deleted or replaced. They stay in the file until a compaction.
  part @0 :Id;
  key @1 :UInt8;        # The part's. A row of a segment is marked in each key's run, and in no guard.
  version @2 :UInt64;   # The first that lacks them; 0 for that of the manifest which brings it.
  rows @3 :Data;        # Their positions in the file, as a Roaring bitmap in its portable format.
  bucketRows @4 :List(List(UInt32));  # As the part's own.
}

struct Origins {
  # A row's origin is the version from which the table has had it. These are the least and the
  # greatest of some rows; where they differ, the files have each row's.
  first @0 :UInt64;
  last @1 :UInt64;
}

struct Segment {
  # A set of rows, stored once for each key and sorted by it. docs/internals/formats.md explains it.
  id @0 :Id;
  layout @1 :Layout;       # The one that its files were written with.
  sortBy @2 :List(Int32);  # What orders the rows of one key value.
  seats @3 :Seats;
  parts @4 :List(Part);    # Each key's runs, bucket by bucket, and then the guards.
  origins @5 :Origins;
  hasOrigins @6 :Bool;     # Its files have them, even if they no longer count.
  sources @7 :List(Id);
  # In a replica or an import: the parts that it was sorted from, by their ids in images.
  marksSources @8 :Bool;   # Its files have one more column, which says which of those a row is from.
}

struct Seats {
  # What a segment needs to know of the ring that it was written for.
  nodes @0 :List(Id);
  zones @1 :List(UInt16);         # For each node, a number that the nodes of one zone share.
  owners @2 :List(List(UInt16));  # [k][b]: the index of the node that owns bucket b of key k.
}
