package io.hungryhippos.spark.client;

import com.ibm.icu.text.UnicodeSet;
import com.ibm.icu.text.UnicodeSetSpanner;
import java.text.Normalizer;
import java.util.Collection;

/** The nodes' rules for the names of projects and tables. A reply always has the stored name. */
public final class Names {
  private static final UnicodeSetSpanner INVISIBLE =
      new UnicodeSetSpanner(
          new UnicodeSet("[[:Default_Ignorable_Code_Point:][\\u0080-\\u009f]]").freeze());

  private Names() {}

  /** Whether two stored names are one. Only the case of ASCII letters is ignored. */
  public static boolean same(String one, String other) {
    return folded(one).equals(folded(other));
  }

  /** The stored name that is spelled as `typed` is, or else the cleaned one, or else null. */
  public static String find(String typed, Collection<String> stored) {
    String clean = cleaned(typed);
    String found = null;
    for (String name : stored) {
      if (same(name, typed)) return name;
      if (same(name, clean)) found = name;
    }
    return found;
  }

  private static String cleaned(String name) {
    String visible = INVISIBLE.deleteFrom(name);
    String spaced = visible.replaceAll("[\\p{Z}\\u2800]+", " ");
    return Normalizer.normalize(spaced.replaceAll("^ | $", ""), Normalizer.Form.NFC);
  }

  private static String folded(String name) {
    char[] letters = name.toCharArray();
    for (int i = 0; i < letters.length; i++) {
      if (letters[i] < 0x80) letters[i] = Character.toLowerCase(letters[i]);
    }
    return new String(letters);
  }
}
