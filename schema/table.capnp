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
  cell @2 :List(UInt16);  # One bucket per key.
  rows @3 :UInt64;
  bytes @4 :UInt64;
  blocks @5 :UInt32;
  tailOffset @6 :UInt64;  # The tail holds the checksums of all bytes before it, and the footer.
  tailCrc @7 :UInt32;     # CRC32C from `tailOffset` to the end of the file.
  stats @8 :Data;         # A PartStats message, which stays encoded until a filter needs it.
  compacted @9 :Bool;
  sortedBy @10 :List(Int32);  # The columns that order its rows: ascending, with NULL last.
  original @11 :Id;  # If it was imported: the id that it has in images.
}
