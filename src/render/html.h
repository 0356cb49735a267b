/* The parts of the HTML report. */
#pragma once

#include "render/report.h"

/* The page up to its data, which the build makes from the files in page/. */
extern const unsigned char html_page[];

/* What the page needs beyond the JSON report, as one JSON object. page/types.d.ts describes it. */
void html_write_extras(struct report *report, FILE *stream);
