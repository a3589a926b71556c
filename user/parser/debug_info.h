/* A file's DWARF, opened when first needed. */
#pragma once

#include <elfutils/libdw.h>

#include "parser/image.h"

/* A new handle that reads the file and never maps it; or NULL. */
Elf *image__open_elf(const struct image *image);

/* Lives as long as the image. NULL if there is none, or it is damaged or over 1 GiB. */
Dwarf *image__dwarf(struct image *image);
