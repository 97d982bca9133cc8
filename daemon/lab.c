#include "daemon/lab.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/campaign.h"
#include "daemon/json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct lab {
	const struct config *config;
	int lock_fd; /* -1 where the lab is opened for reading only */
	struct store *store;
	struct bugs *bugs;
	struct targets *targets;

	pthread_mutex_t lock;
	struct lab_board *boards;
	/* One that has ended stays until the next starts, so that its end can be read even if it could not be stored.
	 */
	struct campaign **campaigns;
	size_t ncampaigns;
	int64_t last_campaign_id;
};

/* The lock belongs to the open file, so the kernel drops it however the process ends. */
static int open_lock_file(const char *state_dir, int flags)
{
	SCOPED(freep) char *path = xasprintf("%s/lock", state_dir);

	return open(path, flags | O_CLOEXEC, 0644);
}

bool lab_is_held(const char *state_dir)
{
	SCOPED(closep) int fd = open_lock_file(state_dir, O_RDONLY);
	struct flock lock = { .l_type = F_WRLCK };

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool take_state_dir(struct lab *lab, struct error *err)
{
	const char *dir = lab->config->state_dir;

	/* Others have no business here: it holds keys and unfixed bugs. */
	if (!file_make_dirs(dir, 0750, err))
		return false;
	lab->lock_fd = open_lock_file(dir, O_RDWR | O_CREAT);
	if (lab->lock_fd >= 0 && fcntl(lab->lock_fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
		return true;
	if (lab->lock_fd >= 0 && (errno == EAGAIN || errno == EACCES))
		return error_set(err, ERROR_LAB, "another labfuzz is already using the state directory %s", dir);
	return error_errno(err, ERROR_LAB, "cannot lock the state directory %s", dir);
}

/* Broken equipment sidelines its board, and is tried again when a campaign wants it. */
static void open_board(const struct lab *lab, struct lab_board *board)
{
	if (board->agent)
		return;
	board->agent = agent_new(board->config->section, lab->config->state_dir, &board->fault);
	if (!board->agent)
		log_error("board %s: %s", board->config->name, board->fault.text);
}

static struct lab *lab_new(const struct config *config)
{
	struct lab *lab = xmalloc(sizeof(*lab));

	*lab = (struct lab){
		.config = config,
		.lock_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.boards = xcalloc(config->nboards, sizeof(struct lab_board)),
	};
	for (size_t i = 0; i < config->nboards; i++)
		lab->boards[i].config = &config->boards[i];
	return lab;
}

static bool open_bugs(struct lab *lab, struct store *store, struct error *err)
{
	lab->store = store;
	lab->bugs = store ? bugs_open(store, lab->config->state_dir, err) : NULL;
	return lab->bugs != NULL;
}

static struct lab *abandon(struct lab *lab)
{
	struct error ignored;

	lab_close(lab, &ignored);
	return NULL;
}

struct lab *lab_open(const struct config *config, struct error *err)
{
	struct lab *lab = lab_new(config);

	if (!take_state_dir(lab, err) || !open_bugs(lab, store_open(config->state_dir, err), err) ||
	    !store_last_campaign_id(lab->store, &lab->last_campaign_id, err))
		return abandon(lab);
	store_put_interrupted(lab->store);
	if (!store_flush(lab->store, err))
		return abandon(lab);
	lab->targets = targets_new(lab->store, config->descriptions);
	for (size_t i = 0; i < config->nboards; i++)
		open_board(lab, &lab->boards[i]);
	return lab;
}

struct lab *lab_open_stored(const struct config *config, struct error *err)
{
	struct lab *lab = lab_new(config);

	return open_bugs(lab, store_open_readonly(config->state_dir, err), err) ? lab : abandon(lab);
}

bool lab_close(struct lab *lab, struct error *err)
{
	if (!lab)
		return true;
	for (size_t i = 0; i < lab->ncampaigns; i++)
		campaign_stop(lab->campaigns[i]);
	for (size_t i = 0; i < lab->ncampaigns; i++)
		campaign_free(lab->campaigns[i]);
	for (size_t i = 0; i < lab->config->nboards; i++)
		if (lab->boards[i].agent)
			agent_free(lab->boards[i].agent);
	targets_free(lab->targets);
	bugs_close(lab->bugs);

	bool stored = store_close(lab->store, err);

	closep(&lab->lock_fd);
	free(lab->campaigns);
	free(lab->boards);
	free(lab);
	return stored;
}

static void drop_ended_campaigns(struct lab *lab)
{
	size_t kept = 0;

	for (size_t i = 0; i < lab->ncampaigns; i++) {
		if (campaign_has_ended(lab->campaigns[i]))
			campaign_free(lab->campaigns[i]);
		else
			lab->campaigns[kept++] = lab->campaigns[i];
	}
	lab->ncampaigns = kept;
}

static bool check_boards_free(const struct lab *lab, const struct campaign_config *wanted, struct error *err)
{
	for (size_t i = 0; i < lab->ncampaigns; i++) {
		const struct campaign_plan *other = campaign_plan(lab->campaigns[i]);

		if (other->config == wanted)
			return error_set(err, ERROR_LAB, "campaign %s is already running, with id %" PRId64,
					 wanted->name, other->id);
		for (size_t j = 0; j < other->config->nseats; j++)
			for (size_t k = 0; k < wanted->nseats; k++)
				if (other->config->seats[j].board == wanted->seats[k].board)
					return error_set(err, ERROR_LAB,
							 "campaign %s: board %s is busy with campaign %s", wanted->name,
							 wanted->seats[k].board->name, other->config->name);
	}
	return true;
}

int64_t lab_campaign_start(struct lab *lab, const char *name, uint64_t duration_ms, struct error *err)
{
	const struct campaign_config *config = config_find_campaign(lab->config, name, err);

	if (!config)
		return 0;
	if (!lab->targets) {
		error_format(err, ERROR_LAB, "the lab is open for reading only");
		return 0;
	}

	LOCKED(&lab->lock);
	drop_ended_campaigns(lab);
	if (!check_boards_free(lab, config, err))
		return 0;
	for (size_t i = 0; i < config->nseats; i++)
		open_board(lab, &lab->boards[config->seats[i].board - lab->config->boards]);

	const struct campaign_plan plan = {
		.id = lab->last_campaign_id + 1,
		.config = config,
		.duration_ms = duration_ms ? duration_ms : config->duration_ms,
		.first_board = lab->config->boards,
		.boards = lab->boards,
		.store = lab->store,
		.targets = lab->targets,
		.bugs = lab->bugs,
	};
	struct campaign *campaign = campaign_start(&plan, err);

	if (!campaign)
		return 0;
	PUSH(lab->campaigns, lab->ncampaigns, campaign);
	return ++lab->last_campaign_id;
}

static struct campaign *find_campaign(const struct lab *lab, int64_t id)
{
	for (size_t i = 0; i < lab->ncampaigns; i++)
		if (campaign_plan(lab->campaigns[i])->id == id)
			return lab->campaigns[i];
	return NULL;
}

bool lab_campaign_stop(struct lab *lab, int64_t id, struct error *err)
{
	LOCKED(&lab->lock);
	struct campaign *campaign = find_campaign(lab, id);

	if (campaign)
		campaign_stop(campaign);
	return campaign || (id > 0 && id <= lab->last_campaign_id) ||
	       error_set(err, ERROR_INPUT, "there is no campaign %" PRId64, id);
}

/*
 * Figures leave the lab only once what they count is on disk. If the disk is failing they leave
 * anyway: the campaign is about to end and say why.
 */
static json_t *once_stored(struct lab *lab, json_t *view)
{
	struct error err;

	if (!store_flush(lab->store, &err))
		log_debug("%s", err.text);
	return view;
}

static json_t *live_summary(struct lab *lab, int64_t id)
{
	LOCKED(&lab->lock);
	struct campaign *campaign = find_campaign(lab, id);

	return campaign ? campaign_summary(campaign) : NULL;
}

json_t *lab_campaign(struct lab *lab, int64_t id, struct error *err)
{
	json_t *summary = once_stored(lab, live_summary(lab, id));

	return summary ? summary : store_get_campaign(lab->store, id, err);
}

static json_t *describe_board(const struct lab_board *board, const json_t *running)
{
	json_t *summary, *seat;
	size_t i, j;

	json_array_foreach(running, i, summary)
		json_array_foreach(json_object_get(summary, "boards"), j, seat)
			if (strcmp(json_string_value(json_object_get(seat, "name")), board->config->name) == 0)
				return json_incref(seat);

	json_t *idle = json_board(board->config);

	if (!board->agent && board->fault.text[0]) {
		json_object_set_new(idle, "state", json_string(agent_state_name(AGENT_FAILED)));
		json_object_set_new(idle, "cause", json_text(board->fault.text));
	}
	return idle;
}

static json_t *describe_lab(struct lab *lab)
{
	json_t *running = json_array(), *boards = json_array();

	LOCKED(&lab->lock);
	for (size_t i = 0; i < lab->ncampaigns; i++)
		if (!campaign_has_ended(lab->campaigns[i]))
			json_array_append_new(running, campaign_summary(lab->campaigns[i]));
	for (size_t i = 0; i < lab->config->nboards; i++)
		json_array_append_new(boards, describe_board(&lab->boards[i], running));
	return json_pack("{s:o, s:o, s:I}", "boards", boards, "campaigns", running, "bugs",
			 (json_int_t)bugs_count(lab->bugs));
}

json_t *lab_status(struct lab *lab, struct error *err)
{
	return once_stored(lab, describe_lab(lab));
}

json_t *lab_bugs(struct lab *lab, struct error *err)
{
	return store_get_bugs(lab->store, err);
}

json_t *lab_bug(struct lab *lab, int64_t id, struct error *err)
{
	return store_get_bug(lab->store, id, err);
}
