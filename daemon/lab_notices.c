#include "daemon/lab_notices.h"

#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/lab_state.h"
#include "daemon/notify/notifier.h"
#include "daemon/store/notice_rows.h"

json_t *lab_notices(struct lab *lab, struct error *err)
{
	json_t *notices = store_flush(lab->store, err) ? store_get_notices(lab->store, err) : NULL;

	return notices ? json_pack("{s:o}", "notices", notices) : NULL;
}

json_t *lab_notice(struct lab *lab, int64_t id, struct error *err)
{
	return store_flush(lab->store, err) ? store_get_notice(lab->store, id, err) : NULL;
}

json_t *lab_notice_drop(struct lab *lab, int64_t id, struct error *err)
{
	if (!lab_check_writable(lab, err))
		return NULL;
	store_put_notice_dropped(lab->store, id);
	return lab_notice(lab, id, err);
}

json_t *lab_notice_test(struct lab *lab, const char *name, struct error *err)
{
	int64_t id = lab_check_writable(lab, err) ? notifier_test(lab->notifier, name, err) : 0;

	return id ? lab_notice(lab, id, err) : NULL;
}

void lab_notices_drain(struct lab *lab, const struct interrupt *interrupt)
{
	const json_t *notice;
	struct error err;
	size_t left = 0, i;

	if (!lab->notifier)
		return;
	notifier_drain(lab->notifier, interrupt);

	json_auto_t *queue = lab_notices(lab, &err);

	json_array_foreach(json_object_get(queue, "notices"), i, notice)
		left += field_is(notice, "state", "waiting");
	if (left)
		log_warn("%zu %s not sent, and the next run will try again; see 'labfuzz notify list'", left,
			 left == 1 ? "notice was" : "notices were");
}

/* A command on single boards sends nothing, unless it is asked for a test. */
static bool open_notifier(struct lab *lab, struct error *err)
{
	if (lab->mode != LAB_STORED)
		lab->notifier = notifier_new(lab->store, lab->first_config);
	return lab->mode != LAB_WHOLE || notifier_start(lab->notifier, err);
}

static void reload_notifier(struct lab *lab)
{
	if (lab->notifier)
		notifier_configure(lab->notifier, lab_config(lab));
}

static void close_notifier(struct lab *lab)
{
	notifier_close(lab->notifier);
}

const struct lab_service lab_notices_service = {
	.open = open_notifier,
	.reload = reload_notifier,
	.close = close_notifier,
};
