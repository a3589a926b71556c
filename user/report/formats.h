/* One function per output format, each in its own file, with a row in report.c. */
#pragma once

#include "report/analysis/summary.h"
#include "report/report.h"

void format__text(FILE *stream, const struct summary *summary, enum report_detail detail);
void format__json(FILE *stream, const struct summary *summary, enum report_detail detail);
void format__csv(FILE *stream, const struct summary *summary, enum report_detail detail);
void format__html(FILE *stream, const struct summary *summary, enum report_detail detail);
void format__ipm(FILE *stream, const struct summary *summary, enum report_detail detail);
void format__ipm_xml(FILE *stream, const struct summary *summary, enum report_detail detail);
void format__line(FILE *stream, const struct summary *summary, enum report_detail detail);
void format__perfetto(FILE *stream, const struct summary *summary, enum report_detail detail);
