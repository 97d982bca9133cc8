/* What a crash or a quiet run on one build means for a bug. It changes only the dossier. For daemon/life/. */
#ifndef DAEMON_LIFE_EVIDENCE_H
#define DAEMON_LIFE_EVIDENCE_H

#include "daemon/life/dossier.h"
#include "daemon/life/fix.h"

/* Where the evidence comes from. */
struct ground {
	const struct kernel_build *build;
	enum fix_presence fix;
	bool dropped_fix; /* the kernel that had it has moved on without it */
};

/* Whether a crash there would show that the fixed bug is back, and not merely that the build is older than its fix. */
bool evidence_would_regress(const struct dossier *dossier, const struct ground *ground);
void evidence_crashed(struct dossier *dossier, const struct ground *ground);
void evidence_retested(struct dossier *dossier, const struct ground *ground, const char *board,
		       const struct assay_result *result);

#endif
