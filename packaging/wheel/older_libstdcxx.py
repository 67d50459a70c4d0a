"""Lets what GCC 12 has compiled run with GCC 11's libstdc++, which RHEL 9 has.

One function stands in the way. GCC 12 gave std::condition_variable::wait a second version, whose
only difference is that pthread_cancel can interrupt it. We cancel no threads, and every libstdc++
has the first version, so a binary is changed to ask for that. patchelf cannot do this.
"""

import struct
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

WAIT = "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"
# Of one length, so the name can be replaced where it stands.
NEWER, OLDER = b"GLIBCXX_3.4.30", b"GLIBCXX_3.4.11"
ENTRY = struct.Struct("<IHHII")  # Elf64_Vernaux: hash, flags, index, name and next.


def allow_older_libstdcxx(binary: Path) -> None:
    """Leaves a binary alone if it needs anything else of the newer version."""
    with binary.open("r+b") as file:
        elf = ELFFile(file)
        section = {each.name: each for each in elf.iter_sections()}
        needs, versions = section[".gnu.version_r"], section[".gnu.version"]
        asked = [version for _, of_library in needs.iter_versions() for version in of_library]
        newer = next((version for version in asked if version.name == NEWER.decode()), None)
        if newer is None:
            return
        users = {each.name for each in versions.iter_symbols() if each["ndx"] == newer["vna_other"]}
        if users != {WAIT}:
            return
        place = needs.data().index(ENTRY.pack(*newer.entry.values()))
        file.seek(needs["sh_offset"] + place)
        file.write(struct.pack("<I", ELFHashTable.elf_hash(OLDER)))
        file.seek(section[".dynstr"]["sh_offset"] + newer["vna_name"])
        file.write(OLDER)
