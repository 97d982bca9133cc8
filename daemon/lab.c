/* Opening and closing a lab. */
#include "daemon/lab_state.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/text.h"
#include "daemon/data/verify.h"
#include "daemon/repro/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const struct lab_service *const lab_services[] = {
	&lab_kernels_service, &lab_upkeep_service,    &lab_bugs_service,      &lab_notices_service,
	&lab_hub_service,     &lab_inquiries_service, &lab_campaigns_service, NULL,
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

/* One that was killed has left its address, which must never be read along with a new token. */
static bool forget_last_holder(const char *state_dir, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/" LAB_URL_FILE, state_dir);

	return file_remove_tree(path, err);
}

static bool take_state_dir(struct lab *lab, struct error *err)
{
	const char *dir = lab->config->state_dir;

	/* Others have no business here: it holds keys and unfixed bugs. */
	if (!file_make_dirs(dir, 0750, err))
		return false;
	lab->lock_fd = open_lock_file(dir, O_RDWR | O_CREAT);
	if (lab->lock_fd >= 0 && fcntl(lab->lock_fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
		return forget_last_holder(dir, err);
	if (lab->lock_fd >= 0 && (errno == EAGAIN || errno == EACCES))
		return error_set(err, ERROR_LAB, "another labfuzz is already using the state directory %s", dir);
	return error_errno(err, ERROR_LAB, "cannot lock the state directory %s", dir);
}

static struct lab *lab_new(const struct config *config, enum lab_mode mode)
{
	struct lab *lab = xmalloc(sizeof(*lab));

	*lab = (struct lab){
		.mode = mode,
		.first_config = config,
		.config = config,
		.lock_fd = -1,
		.reloading = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	clock_cond_init(&lab->queue_changed);
	return lab;
}

struct board *lab_find_board(const struct lab *lab, const char *name)
{
	for (size_t i = 0; i < lab->nboards; i++)
		if (strcmp(board_name(lab->boards[i]), name) == 0)
			return lab->boards[i];
	return NULL;
}

struct board *lab_add_board(struct lab *lab, const struct board_config *config, struct error *err)
{
	struct board *board = board_new(config, lab->store, lab->first_config->state_dir, err);

	if (board)
		PUSH(lab->boards, lab->nboards, board);
	return board;
}

static bool read_store(struct lab *lab, struct store *store, struct error *err)
{
	lab->store = store;
	lab->triage =
		(struct triage){ .lab = lab, .state_dir = lab->config->state_dir, .settings = lab->config->section };
	lab->triage.bugs = store ? bugs_open(store, lab->config->state_dir, err) : NULL;
	if (!lab->triage.bugs)
		return false;
	lab->operations = operations_new();
	for (size_t i = 0; i < lab->config->nboards; i++)
		if (!lab_add_board(lab, &lab->config->boards[i], err))
			return false;
	return true;
}

static struct lab *abandon(struct lab *lab)
{
	struct error ignored;

	lab_close(lab, &ignored);
	return NULL;
}

static struct lab *open_services(struct lab *lab, struct error *err)
{
	for (const struct lab_service *const *service = lab_services; *service; service++)
		if ((*service)->open && !(*service)->open(lab, err))
			return abandon(lab);
	return lab;
}

static void end_services(struct lab *lab, bool closing)
{
	for (size_t i = ARRAY_LEN(lab_services) - 1; i-- > 0;) {
		void (*end)(struct lab *) = closing ? lab_services[i]->close : lab_services[i]->stop;

		if (end)
			end(lab);
	}
}

static struct lab *take_lab(const struct config *config, enum lab_mode mode, struct error *err)
{
	struct lab *lab = lab_new(config, mode);

	if (!take_state_dir(lab, err) || !data_check_not_lost(config->state_dir, err) ||
	    !read_store(lab, store_open(config->state_dir, err), err) ||
	    !store_last_campaign_id(lab->store, &lab->last_campaign_id, err))
		return abandon(lab);
	store_put_interrupted(lab->store);
	bugs_set_ignored(lab->triage.bugs, repro_ignored_titles(config->section));
	lab->targets = targets_new(lab->store, config);
	lab->triage.desk = desk_open(lab->store, err);
	return lab->triage.desk && store_flush(lab->store, err) ? lab : abandon(lab);
}

static struct lab *open_whole(const struct config *config, bool is_daemon, struct error *err)
{
	struct lab *lab = take_lab(config, LAB_WHOLE, err);

	if (!lab)
		return NULL;
	lab->is_daemon = is_daemon;
	for (size_t i = 0; i < lab->nboards; i++)
		board_open(lab->boards[i]);
	return open_services(lab, err);
}

struct lab *lab_open(const struct config *config, struct error *err)
{
	return open_whole(config, false, err);
}

struct lab *lab_open_daemon(const struct config *config, struct error *err)
{
	return open_whole(config, true, err);
}

struct lab *lab_open_for_boards(const struct config *config, struct error *err)
{
	struct lab *lab = take_lab(config, LAB_FOR_BOARDS, err);

	return lab ? open_services(lab, err) : NULL;
}

struct lab *lab_open_stored(const struct config *config, struct error *err)
{
	struct lab *lab = lab_new(config, LAB_STORED);

	if (!data_check_not_lost(config->state_dir, err) ||
	    !read_store(lab, store_open_readonly(config->state_dir, err), err))
		return abandon(lab);
	return open_services(lab, err);
}

bool lab_close(struct lab *lab, struct error *err)
{
	if (!lab)
		return true;
	campaigns_recall(lab);
	for (size_t i = 0; i < lab->nboards; i++)
		board_recall(lab->boards[i]);
	errands_close(lab->errands);
	campaigns_free(lab);
	end_services(lab, false);
	for (size_t i = 0; i < lab->nboards; i++)
		board_close(lab->boards[i]);
	operations_free(lab->operations);
	for (size_t i = 0; i < lab->nboards; i++)
		board_free(lab->boards[i]);
	end_services(lab, true);
	targets_free(lab->targets);
	desk_close(lab->triage.desk);
	bugs_close(lab->triage.bugs);

	bool stored = store_close(lab->store, err);

	for (size_t i = 0; i < lab->nreloaded; i++)
		config_free(lab->reloaded[i]);
	closep(&lab->lock_fd);
	json_decref(lab->last_reload);
	free(lab->reloaded);
	pthread_cond_destroy(&lab->queue_changed);
	free(lab->boards);
	free(lab);
	return stored;
}

bool lab_check_writable(const struct lab *lab, struct error *err)
{
	return lab->mode != LAB_STORED || error_set(err, ERROR_LAB, "the lab is open for reading only");
}

const struct config *lab_config(struct lab *lab)
{
	LOCKED(&lab->lock);
	return lab->config;
}

struct board *lab_board(struct lab *lab, const char *name, struct error *err)
{
	struct spelling spelling = { .word = name };

	LOCKED(&lab->lock);
	for (size_t i = 0; i < lab->config->nboards; i++) {
		if (strcmp(lab->config->boards[i].name, name) == 0)
			return lab_find_board(lab, name);
		spelling_offer(&spelling, lab->config->boards[i].name);
	}
	if (spelling.best)
		error_format(err, ERROR_INPUT, "there is no board %.80s; the nearest is '%s'", name, spelling.best);
	else
		error_format(err, ERROR_INPUT, "there is no board %.80s, nor any other", name);
	return NULL;
}

struct operations *lab_operations(struct lab *lab)
{
	return lab->operations;
}
