#include "daemon/lab_kernels.h"

#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/lab_state.h"

#include <fcntl.h>
#include <inttypes.h>

struct workshop *lab_workshop(struct lab *lab)
{
	return lab->workshop;
}

static json_t *builds_of(json_t *by_name, const char *name)
{
	if (!json_object_get(by_name, name))
		json_object_set_new(by_name, name, json_array());
	return json_object_get(by_name, name);
}

static json_t *id_of(const json_t *builds, enum build_choice choice)
{
	int64_t id = workshop_pick(builds, choice);

	return id ? json_integer(id) : json_null();
}

json_t *lab_kernels(struct lab *lab, struct error *err)
{
	const struct config *config = lab_config(lab);
	json_auto_t *records = workshop_history(lab->workshop, NULL, err);
	json_auto_t *by_name = json_object();
	json_t *each;
	const char *name;
	size_t i;

	if (!records)
		return NULL;
	for (i = 0; i < config->nkernels; i++)
		builds_of(by_name, config->kernels[i].name);
	json_array_foreach(records, i, each)
		json_array_append(builds_of(by_name, field_text(each, "kernel")), each);

	json_t *kernels = json_array();

	json_object_foreach(by_name, name, each)
		json_array_append_new(kernels, json_pack("{s:s, s:b, s:o, s:o, s:O}", "name", name, "configured",
							 json_array_size(kernels) < config->nkernels, "current",
							 id_of(each, BUILD_CURRENT), "last_good",
							 id_of(each, BUILD_LAST_GOOD), "builds", each));
	return json_pack("{s:o}", "kernels", kernels);
}

bool lab_build_log(struct lab *lab, int64_t id, size_t max_bytes, struct buf *out, struct error *err)
{
	json_auto_t *record = workshop_describe(lab->workshop, id, err);

	if (!record)
		return false;
	SCOPED(closep) int fd = open(field_text(record, "log"), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return error_set(err, ERROR_INPUT, "the log of build %" PRId64 " is no longer kept", id);
	disk_read_printable_tail(fd, MIN(max_bytes, BUILD_LOG_MAX_BYTES), out);
	return true;
}

static bool open_workshop(struct lab *lab, struct error *err)
{
	lab->workshop = workshop_open(lab->store, lab->first_config->state_dir, lab->mode != LAB_STORED, err);
	return lab->workshop != NULL;
}

static void stop_workshop(struct lab *lab)
{
	workshop_stop(lab->workshop);
}

static void close_workshop(struct lab *lab)
{
	workshop_close(lab->workshop);
}

const struct lab_service lab_kernels_service = { .open = open_workshop,
						 .stop = stop_workshop,
						 .close = close_workshop };
