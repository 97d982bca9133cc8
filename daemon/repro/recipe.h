/* Programs, and how to run them so that they meet a bug. Plain data. */
#ifndef DAEMON_REPRO_RECIPE_H
#define DAEMON_REPRO_RECIPE_H

#include "board-agents/settings.h"
#include "prog/prog.h"

#define RECIPE_OPTIONS_MARK "# options:"

/* Owns the programs that recipes point to. A zeroed struct is empty. */
struct prog_pool {
	struct prog **progs;
	size_t count;
};

/* Takes over prog, and returns it. */
struct prog *pool_add(struct prog_pool *pool, struct prog *prog);
void pool_free(struct prog_pool *pool);

struct step {
	const struct prog *prog;
	unsigned pause_ms; /* between the end of all earlier steps and its start */
	size_t rank;	   /* the lower, the likelier it is to matter */
};

/* It owns its array of steps, and not their programs. One round runs each step once. */
struct recipe {
	struct step *steps;
	size_t nsteps;
	enum wire_sandbox sandbox;
	bool overlap;	    /* as in fuzzing: steps run in place, and only a pause waits for the earlier ones */
	unsigned copies;    /* of each step, side by side */
	unsigned rounds;    /* that it usually takes */
	unsigned linger_ms; /* how long after the last program the report may come */
};

void recipe_free(struct recipe *recipe);
/* Replaces *to. keep has an entry for each step, or is NULL for all. A dropped step's pause goes to the next. */
void recipe_copy(struct recipe *to, const struct recipe *from, const bool *keep);
uint64_t recipe_pause_ms(const struct recipe *recipe);
bool recipe_has_async(const struct recipe *recipe);

/* Appends the programs as `labfuzz prog fmt` reads them, with the rest in comments. */
void recipe_format(const struct recipe *recipe, struct buf *out);
/* Reads that back into a zeroed recipe. Free it whether or not this works. */
MUST_CHECK bool recipe_parse(const struct sys *sys, const char *text, struct prog_pool *pool, struct recipe *recipe,
			     struct error *err);
/* Whether that text is one input of a harness. If so, it appends the bytes. */
bool recipe_sole_input(const char *text, struct buf *out);

/* One of the C files that a recipe can become. */
struct c_form {
	bool bare; /* without the sandbox */
	bool threads, repeat;
};

/* The sandbox lets in what the board's does. */
MUST_CHECK bool recipe_write_c(const struct recipe *recipe, struct c_form form, const char *heading,
			       const struct settings *board, struct buf *out, struct error *err);

#endif
