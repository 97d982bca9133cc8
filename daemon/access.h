/* Who may use the lab, and who did what. Any thread may call these; docs/api.md gives the keys. */
#ifndef DAEMON_ACCESS_H
#define DAEMON_ACCESS_H

#include "daemon/lab.h"
#include "daemon/store/access_rows.h"

#define ACCESS_MAX_NAME_BYTES 64
/* Whoever can read the state directory. No token may have this name. */
#define ACCESS_LOCAL "local"

/* Each may do all that the one before it may. */
enum role { ROLE_NONE, ROLE_VIEWER, ROLE_OPERATOR };

struct caller {
	enum role role;
	bool is_local;
	char name[ACCESS_MAX_NAME_BYTES + 1]; /* printable ASCII; "" without a role */
};

/* NULL for ROLE_NONE. */
const char *access_role_name(enum role role);
/* user is NULL, or the name that such a caller gives. */
struct caller access_local(const char *user);
/* ERROR_INPUT for a secret that is unknown or revoked. */
MUST_CHECK bool access_identify(struct lab *lab, const char *secret, struct caller *caller, struct error *err);

/* The result alone has the secret, under `token`. */
json_t *access_create(struct lab *lab, const char *name, const char *role, const struct caller *creator,
		      struct error *err);
json_t *access_tokens(struct lab *lab, struct error *err);
/* One that is revoked already is no error. */
json_t *access_revoke(struct lab *lab, int64_t id, struct error *err);

/* Returns once it is on disk, unless it has quiet_seconds. */
void access_note(struct lab *lab, const struct action_row *action);
json_t *access_actions(struct lab *lab, struct page page, struct error *err);

#endif
