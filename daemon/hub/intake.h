/* Turns a message, which anyone may have written, into what the lab stores of it. One thread uses an intake. */
#ifndef DAEMON_HUB_INTAKE_H
#define DAEMON_HUB_INTAKE_H

#include "daemon/hub/parcel.h"
#include "daemon/hub/settings.h"

struct hub_intake;

/* Loads the descriptions that config names. settings and lab, the lab's identity, must outlive it. */
struct hub_intake *hub_intake_new(const struct hub_settings *settings, const struct config *config, const char *lab,
				  struct error *err);
/* Takes NULL. */
void hub_intake_free(struct hub_intake *intake);

/* Changes whenever the same messages could give the lab more: with its settings, its calls or the format. */
uint64_t hub_intake_terms(const struct hub_intake *intake);
/* Fills an empty parcel. What cannot be used is counted in it, with the cause. */
void hub_intake_read(const struct hub_intake *intake, uint64_t seq, const char *body, size_t len,
		     struct hub_parcel *parcel);

#endif
