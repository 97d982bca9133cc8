/*
 * A command's way to a lab. Every command speaks the API: over HTTP to a daemon, or directly to
 * the routes where the lab is in this process.
 */
#ifndef CLI_CLIENT_H
#define CLI_CLIENT_H

#include "cli/cli.h"
#include "daemon/lab.h"

/* For a command's option table. client_open() reads them. */
#define CLIENT_URL_OPTIONS \
	{ "url", "URL", "the address of a daemon elsewhere" }, \
	{ \
		"token-file", "FILE", "the token for --url" \
	}
#define CLIENT_OPTIONS { "state", "DIR", "a state directory, such as a demo's, in place of -c" }, CLIENT_URL_OPTIONS

struct client;

enum client_need {
	CLIENT_DAEMON,			/* only a running daemon will do */
	CLIENT_STORED,			/* without one, what is stored will */
	CLIENT_STORED_AND_ANY_SETTINGS, /* the same with lab.conf, unless the folder of --state has none */
	CLIENT_STORED_AND_SETTINGS,	/* the same, and lab.conf must be there */
};

/* For a command that has no others. */
extern const struct cli_option client_options[];

/* Whether the first operand will do as the id of a `what`, such as "bug", in a path. `group list` shows those. */
MUST_CHECK bool client_check_id(const struct cli_args *args, const char *what, const char *group, struct error *err);
MUST_CHECK bool client_check_options(const struct cli_args *args, struct error *err);
/* Reaches the lab that --url, --state or lab.conf names. */
struct client *client_open(const struct cli_args *args, enum client_need need, struct error *err);
/* Reaches the daemon that holds the directory. */
struct client *client_of_daemon(const char *state_dir, struct error *err);
/* lab must outlive the client. */
struct client *client_of_lab(struct lab *lab);
void client_close(struct client *client);

static inline void client_closep(struct client **client)
{
	client_close(*client);
}

/* For a route that may take minutes to answer. */
void client_wait_longer(struct client *client, unsigned seconds);
/* Appends a variable to a path's query, unless the value is NULL. */
void client_add_variable(struct buf *path, const char *key, const char *value);
/* path follows "/api/v1/". body may be NULL, and is released. The caller releases the result. The first
 * gathers all pages of a list. */
json_t *client_get(struct client *client, const char *path, struct error *err);
json_t *client_post(struct client *client, const char *path, json_t *body, struct error *err);
/* Fills an empty out with a reply that is not JSON. */
MUST_CHECK bool client_download(struct client *client, const char *path, struct buf *out, struct error *err);

/* A whole command that reads one path, and prints the reply as JSON or through print. */
enum exit_status client_show(const struct cli_args *args, enum client_need need, const char *path,
			     void (*print)(const json_t *reply));

#endif
