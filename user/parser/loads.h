/* Whether an x86-64 load is of bytes that the source code asked for. The function is all of it. */
#pragma once

#include <Zydis/Zydis.h>

#include "parser/code.h"

/* Whether it is at the function's first or second argument, on every path that leads to it. */
bool loads__is_at_argument(const ZydisDecoder *decoder, struct code function, u64 offset);
/* Whether it is certain that no lane of the vector is thrown away. */
bool loads__uses_every_lane(const ZydisDecoder *decoder, struct code function, u64 offset);
