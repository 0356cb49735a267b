/* A report's findings, as sentences. */
#pragma once

#include "profile/findings.h"
#include "render/terminal.h"

finding_list report_findings(struct report *report);

/* One sentence. Its names are escaped already, as a message's are. */
const char *finding_text(const struct report *report, const struct finding *finding);

/* They come first in text, and are a member of the JSON with a comma before it. */
void findings_write(struct report *report, const struct terminal *terminal);
void render_json_findings(struct report *report, FILE *stream);
