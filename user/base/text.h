/* Text that came from a job, made safe to show. */
#pragma once

/* A new string of valid UTF-8 in which control and direction characters are escaped. */
char *text__printable(const char *text);
