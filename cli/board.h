/* What the `board` commands share: their way to one board, through a daemon or a lab of their own. */
#ifndef CLI_BOARD_H
#define CLI_BOARD_H

#include "cli/client.h"
#include "cli/service.h"

/* A zeroed struct is closed. */
struct board_access {
	struct client *client;
	const char *name;
	struct config *config;	/* NULL with --url */
	struct service service; /* its lab is NULL where another process has the boards */
};

/* Reaches the lab, and the board that the first operand names if there is one. Call signals_block() first. */
MUST_CHECK bool board_access_open(struct board_access *access, const struct cli_args *args, struct error *err);
/* The same where the first operand, which `name` gets, is not a board's name. */
MUST_CHECK bool board_access_open_lab(struct board_access *access, const struct cli_args *args, struct error *err);
/* For one quick request: a lab of its own serves no API, and other commands wait for it to close. */
MUST_CHECK bool board_access_open_briefly(struct board_access *access, const struct cli_args *args, struct error *err);
/* Closes it. Returns status, or EXIT_LAB if something could not be stored. */
enum exit_status board_access_close(struct board_access *access, enum exit_status status);

/* As client_get() and client_post(). route follows the board's own path, as in "/hold". */
json_t *board_get(struct board_access *access, const char *route, struct error *err);
json_t *board_post(struct board_access *access, const char *route, json_t *body, struct error *err);

/* Takes over the operation as it began, and returns it as it ended. A signal stops it. quiet leaves out its steps. */
json_t *board_follow(struct client *client, json_t *operation, bool quiet, struct error *err);

/* Prints a line for each hold, and for each board that is quarantined or whose kernel takes the blame. */
void board_print_notes(const json_t *boards);

#endif
