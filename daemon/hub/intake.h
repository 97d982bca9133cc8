/* Turns a message, which anyone may have written, into what the lab stores of it. One thread uses an intake. */
#ifndef DAEMON_HUB_INTAKE_H
#define DAEMON_HUB_INTAKE_H

#include "daemon/hub/parcel.h"
#include "daemon/hub/settings.h"

struct intake;

/* Loads the descriptions that config names. settings and lab, the lab's identity, must outlive it. */
struct intake *intake_new(const struct hub_settings *settings, const struct config *config, const char *lab,
			  struct error *err);
/* Takes NULL. */
void intake_free(struct intake *intake);

/* Changes whenever the same messages could give the lab more: with its settings, its calls or the format. */
uint64_t intake_terms(const struct intake *intake);
/* Fills an empty parcel. What cannot be used is counted in it, with the cause. */
void intake_read(const struct intake *intake, uint64_t seq, const char *body, size_t len, struct parcel *parcel);

#endif
