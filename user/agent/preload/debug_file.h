/* Whether the program may have its symbols in a separate file, where the tracer would look. */
#pragma once

#include <elf.h>
#include <stdbool.h>

/* Each takes a section of the program, which is open as fd. */
bool debug_file__exists_for_link(int fd, const Elf64_Shdr *link);
bool debug_file__exists_for_build_id(int fd, const Elf64_Shdr *note);
