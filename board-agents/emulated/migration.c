#include "board-agents/emulated/migration.h"

#include "base/clock.h"

#include <fcntl.h>
#include <string.h>

#define DEADLINE_MS 60000
#define WITHOUT_RAM "{\"capabilities\": [{\"capability\": \"x-ignore-shared\", \"state\": true}]}"
#define THROUGH_FD "{\"uri\": \"fd:" QMP_FD_NAME "\"}"

static bool order(struct qmp *qmp, const char *command, const char *arguments, struct error *err)
{
	json_auto_t *result = qmp_execute(qmp, command, arguments, err);

	return result != NULL;
}

static bool await_end(struct qmp *qmp, struct error *err)
{
	for (uint64_t deadline_ms = clock_ms() + DEADLINE_MS; clock_ms() < deadline_ms; clock_sleep_ms(1)) {
		json_auto_t *progress = qmp_execute(qmp, "query-migrate", NULL, err);
		const char *status = json_string_value(json_object_get(progress, "status"));
		const char *cause = json_string_value(json_object_get(progress, "error-desc"));

		if (!progress)
			return false;
		if (status && strcmp(status, "failed") == 0)
			return error_set(err, ERROR_LAB, "%s", cause ? cause : "QEMU gives no cause");
		if (status && strcmp(status, "completed") == 0)
			return true;
	}
	return error_set(err, ERROR_LAB, "QEMU had not finished after %d s", DEADLINE_MS / 1000);
}

static bool migrate(struct qmp *qmp, const char *command, const char *path, int flags, struct error *err)
{
	SCOPED(closep) int fd = open(path, flags | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, ERROR_LAB, "%s", path);
	return order(qmp, "migrate-set-capabilities", WITHOUT_RAM, err) && qmp_pass_fd(qmp, fd, err) &&
	       order(qmp, command, THROUGH_FD, err) && await_end(qmp, err);
}

static bool check_disks(struct qmp *qmp, struct error *err)
{
	json_auto_t *disks = qmp_execute(qmp, "query-block", NULL, err);
	const json_t *disk;
	size_t i;

	json_array_foreach(disks, i, disk)
		if (json_is_false(json_object_get(json_object_get(disk, "inserted"), "ro")))
			return error_set(err, ERROR_INPUT,
					 "it has a writable disk, which a restore would not put back");
	return disks != NULL;
}

bool migration_save(struct qmp *qmp, const char *path, struct error *err)
{
	return check_disks(qmp, err) && order(qmp, "stop", NULL, err) &&
	       migrate(qmp, "migrate", path, O_WRONLY | O_CREAT | O_TRUNC, err);
}

bool migration_load(struct qmp *qmp, const char *path, struct error *err)
{
	return migrate(qmp, "migrate-incoming", path, O_RDONLY, err) && order(qmp, "cont", NULL, err);
}
