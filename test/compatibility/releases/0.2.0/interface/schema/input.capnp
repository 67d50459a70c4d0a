@0xecff952086fa1278;
# What a publisher and a segregator tell each other about a chunk of input.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("hh::schema");

struct ChunkFormat {
  union {
    unset @0 :Void;
    csv @1 :Csv;
    arrow @2 :Void;  # An IPC stream with the layout's columns.
  }

  struct Csv {
    # The chunk is whole records in UTF-8, with no header.

    delimiter @0 :UInt8;
    quotes @1 :Bool;  # RFC 4180 quoting; else a double quote is ordinary text.
    padded @2 :Bool;  # Spaces after a delimiter are not part of the field.
    fields @3 :UInt32;  # In each record. A field that no column takes must be blank.
    columns @4 :List(Column);  # One for each column of the layout, in its order.
    nulls @5 :List(Data);
    datePattern @6 :Text;  # In strptime's notation; empty if the user gave none.
    header @7 :Data;  # If given, a record equal to this is refused: files were joined end to end.
    blankRows @8 :Bool;  # Where records have one field, a blank line is a row with a NULL.
    escapes @9 :Bool;  # As in PostgreSQL's text format: \N is NULL, and \n is a line end.
    skipEmptyRows @10 :Bool;  # A record that has only delimiters is no row.
    typedCells @11 :Bool;  # From a sheet: a quoted number is text, and any other has a decimal point.
  }

  struct Column {
    field @0 :UInt32;  # 65535 if the file lacks the column, which is then NULL.
    decimalComma @1 :Bool;
    monthFirst @2 :Bool;
    strict @3 :Bool;  # Refuse numbers that would lose something, such as 00501.
    watch @4 :Bool;   # For a text column: report shapes, as it may yet get another type.
  }
}

struct ChunkReport {
  shapes @0 :List(UInt32);  # For each column, the kinds of value seen: runtime/input/values/shapes.hpp.
  blankLines @1 :UInt64;    # Counted only where records have one field.
  problem @2 :Problem;      # The first one, if the chunk is bad.

  struct Problem {
    cause @0 :Cause;
    line @1 :UInt64;   # Line ends in the chunk before the problem.
    field @2 :UInt32;  # From 0. For `fieldCount`, how many fields the record has.
    value @3 :Data;    # The start of the field's text.
    shapes @4 :UInt32; # Of the value.
  }

  enum Cause {
    fieldCount @0;
    unclosedQuote @1;
    textAfterQuote @2;
    longRecord @3;
    repeatedHeader @4;
    notUtf8 @5;
    spareValue @6;  # In a field that no column takes.
    misfit @7;      # The value is not of the column's type.
  }
}
