#include "board-agents/rig.h"

#include "base/file.h"
#include "board-agents/emulated/drivers.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/qemu.h"
#include "board-agents/retry.h"
#include "board-agents/roster.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <xxhash.h>

#define MAX_DRIVERS 32

struct rig {
	const struct conf_section *conf;
	char *dir;
	int stop_fd;
	struct machine *machine; /* NULL for a physical board */
	struct power *power;
	struct console *console;
	struct deploy *deploy;
	const struct deploy_ops *method;
	uint64_t boot_cursor; /* where the console stood when the board last started */
	_Atomic uint64_t handover;
	_Atomic enum power_state last_power;
	struct observer observer;
};

/* The drivers that a section names. Each is NULL where its key is missing or wrong. */
struct wiring {
	const struct power_ops *power;
	const struct console_ops *console;
	const struct deploy_ops *deploy;
};

/* Each list is "qemu", then its kind's array of hardware drivers. */
static const char *power_names[MAX_DRIVERS], *console_names[MAX_DRIVERS], *deploy_names[MAX_DRIVERS];

static const struct conf_key driver_keys[] = {
	{ .name = "power", .type = CONF_CHOICE, .required = true, .choices = power_names },
	{ .name = "console", .type = CONF_CHOICE, .required = true, .choices = console_names },
	{ .name = "deploy", .type = CONF_CHOICE, .required = true, .choices = deploy_names },
	{ 0 },
};

static const struct conf_key address_keys[] = {
	{ .name = "ssh.host", .type = CONF_TEXT, .required = true },
	{ .name = "ssh.port", .type = CONF_NUMBER, .fallback = "22", .min = 1, .max = 65535 },
	{ 0 },
};

static const struct power_ops *nth_power(size_t n)
{
	return n ? power_drivers[n - 1] : &power_qemu_ops;
}

static const struct console_ops *nth_console(size_t n)
{
	return n ? console_drivers[n - 1] : &console_qemu_ops;
}

static const struct deploy_ops *nth_deploy(size_t n)
{
	return n ? deploy_methods[n - 1] : &deploy_qemu_ops;
}

static void add_name(const char **names, size_t n, const char *name)
{
	assert(n + 1 < MAX_DRIVERS);
	names[n] = name;
}

static void list_names(void)
{
	for (size_t n = 0; nth_power(n); n++)
		add_name(power_names, n, nth_power(n)->name);
	for (size_t n = 0; nth_console(n); n++)
		add_name(console_names, n, nth_console(n)->name);
	for (size_t n = 0; nth_deploy(n); n++)
		add_name(deploy_names, n, nth_deploy(n)->name);
}

static struct wiring find_wiring(const struct conf_section *board)
{
	return (struct wiring){
		.power = conf_has(board, "power") ? nth_power(conf_number(board, "power")) : NULL,
		.console = conf_has(board, "console") ? nth_console(conf_number(board, "console")) : NULL,
		.deploy = conf_has(board, "deploy") ? nth_deploy(conf_number(board, "deploy")) : NULL,
	};
}

static void declare_physical(struct conf_section *board, const struct wiring *wiring, struct conf_problems *problems)
{
	if (wiring->console == &console_qemu_ops)
		conf_problem(problems, board, "console", "console = qemu needs power = qemu");
	if (wiring->deploy == &deploy_qemu_ops)
		conf_problem(problems, board, "deploy", "deploy = qemu needs power = qemu");
	conf_declare(board, address_keys, problems);
}

/* Without a valid `power`, neither an emulated board's keys nor a physical one's count as further mistakes. */
static void declare_undecided(struct conf_section *board, struct conf_problems *problems)
{
	conf_declare(board, qemu_keys, problems);
	if (conf_has(board, "ssh.host"))
		conf_declare(board, address_keys, problems);
}

void rig_declare(struct conf_section *board, struct conf_problems *problems)
{
	static pthread_once_t listed = PTHREAD_ONCE_INIT;

	pthread_once(&listed, list_names);
	conf_declare(board, driver_keys, problems);
	retry_declare(board, problems);
	struct wiring wiring = find_wiring(board);

	if (wiring.power)
		power_declare(wiring.power, board, problems);
	if (wiring.console)
		console_declare(wiring.console, board, problems);
	if (wiring.deploy)
		deploy_declare(wiring.deploy, board, problems);
	if (!wiring.power)
		declare_undecided(board, problems);
	else if (wiring.power != &power_qemu_ops)
		declare_physical(board, &wiring, problems);
}

/* A key with a bad value is unset, and says nothing. */
static bool name_the_same(const struct conf_section *a, const struct conf_section *b, const char *const *keys)
{
	bool named = false;

	for (; keys && *keys; keys++) {
		if (!conf_same(a, b, *keys) || (conf_line(a, *keys) && !conf_has(a, *keys)))
			return false;
		named |= conf_line(a, *keys) != 0;
	}
	return named;
}

/* The earlier board that gave these keys the same values, or NULL. They are texts, or numbers from 1 up. */
static const struct conf_section *first_to_name(const struct conf_section *board, const char *const *keys,
						struct map *taken)
{
	uint64_t hash = (uintptr_t)keys;

	for (const char *const *key = keys; key && *key; key++) {
		uint64_t number = conf_number(board, *key);
		const char *text = number || !conf_has(board, *key) ? "" : conf_text(board, *key);

		hash = XXH3_64bits_withSeed(text, strlen(text), hash + number);
	}
	uint64_t *first = map_put(taken, hash);
	const struct conf_section *earlier = (const struct conf_section *)(uintptr_t)*first;

	if (!earlier)
		*first = (uintptr_t)board;
	return earlier && name_the_same(board, earlier, keys) ? earlier : NULL;
}

void rig_check_apart(const struct conf_section *board, struct map *taken, struct conf_problems *problems)
{
	static const char *const ssh_address[] = { "ssh.host", "ssh.port", NULL };
	const struct power_ops *power = find_wiring(board).power;
	const struct conf_section *earlier = power ? first_to_name(board, power->address, taken) : NULL;

	if (earlier)
		conf_problem(problems, board, NULL, "[board %s] names the power switch of board %s", conf_name(board),
			     conf_name(earlier));
	earlier = conf_has(board, "ssh.host") ? first_to_name(board, ssh_address, taken) : NULL;
	if (earlier)
		conf_problem(problems, board, "ssh.host", "ssh.host: board %s has the same host and port",
			     conf_name(earlier));
}

bool rig_needs_holder(const struct conf_section *board)
{
	const struct power_ops *power = find_wiring(board).power;

	return power && power->needs_holder;
}

static bool connect_drivers(struct rig *rig, struct error *err)
{
	struct wiring wiring = find_wiring(rig->conf);

	if (!wiring.power || !wiring.console || !wiring.deploy)
		return error_set(err, ERROR_INPUT, "power, console and deploy must each name a driver");
	if (wiring.power == &power_qemu_ops) {
		rig->machine = machine_new(rig->conf, wiring.console == &console_qemu_ops, rig->stop_fd, err);
		if (!rig->machine)
			return false;
	}
	rig->console = console_open(wiring.console, rig->conf, rig->machine, rig->dir, err);
	if (!rig->console)
		return error_prefix(err, "console");
	roster_add(rig->console, conf_name(rig->conf));

	struct power_setup power = { .conf = rig->conf, .stop_fd = rig->stop_fd, .machine = rig->machine };

	rig->power = power_open(wiring.power, &power, err);
	if (!rig->power)
		return error_prefix(err, "power");

	struct deploy_setup deploy = {
		.conf = rig->conf,
		.dir = rig->dir,
		.rig = rig,
		.console = rig->console,
		.power = rig->power,
		.stop_fd = rig->stop_fd,
		.machine = rig->machine,
	};

	rig->method = wiring.deploy;
	rig->deploy = deploy_open(wiring.deploy, &deploy, err);
	return rig->deploy || error_prefix(err, "deploy");
}

struct rig *rig_open(const struct conf_section *board, const char *dir, struct error *err)
{
	struct rig *rig = xmalloc(sizeof(*rig));

	*rig = (struct rig){ .conf = board, .dir = xstrdup(dir) };
	rig->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (rig->stop_fd < 0)
		error_format_errno(err, ERROR_LAB, "eventfd");
	else if (file_make_dirs(dir, 0700, err) && connect_drivers(rig, err))
		return rig;
	rig_close(rig);
	return NULL;
}

void rig_close(struct rig *rig)
{
	if (!rig)
		return;
	deploy_close(rig->deploy);
	power_close(rig->power);
	roster_remove(rig->console);
	console_close(rig->console);
	machine_free(rig->machine);
	closep(&rig->stop_fd);
	free(rig->dir);
	free(rig);
}

void rig_observe(struct rig *rig, struct observer observer)
{
	rig->observer = observer;
}

struct console *rig_console(struct rig *rig)
{
	return rig->console;
}

struct machine *rig_machine(struct rig *rig)
{
	return rig->machine;
}

static void note_start(struct rig *rig, bool on)
{
	rig->handover = rig->boot_cursor = console_position(rig->console);
	console_note_power(rig->console, on);
}

bool rig_power(struct rig *rig, bool on, struct error *err)
{
	note_start(rig, on);
	bool done = power_set(rig->power, on, err);

	console_note_power(rig->console, on);
	if (done && rig->last_power != (on ? POWER_ON : POWER_OFF))
		observer_tell(&rig->observer, "power", on ? "Power on" : "Power off");
	rig->last_power = !done ? POWER_UNKNOWN : on ? POWER_ON : POWER_OFF;
	return done || error_prefix(err, "power %s", on ? "on" : "off");
}

void rig_note_restart(struct rig *rig)
{
	note_start(rig, true);
}

bool rig_reset(struct rig *rig, struct error *err)
{
	note_start(rig, true);
	bool done = power_reset(rig->power, err);

	console_note_power(rig->console, true);
	if (done)
		observer_tell(&rig->observer, "power", "Reset");
	return done || error_prefix(err, "reset");
}

bool rig_can_reset(const struct rig *rig)
{
	return power_can_reset(rig->power);
}

bool rig_restore(struct rig *rig, const char *memory_file, const char *devices_file, struct error *err)
{
	note_start(rig, true);
	bool done = memory_file ? machine_restore(rig->machine, memory_file, devices_file, err)
				: machine_take_spare(rig->machine, err);

	rig->last_power = done ? POWER_ON : POWER_OFF;
	return done;
}

bool rig_power_state(struct rig *rig, enum power_state *state, struct error *err)
{
	if (!power_get(rig->power, state, err))
		return error_prefix(err, "power state");
	rig->last_power = *state;
	return true;
}

enum power_state rig_last_power_state(struct rig *rig)
{
	return rig->last_power;
}

void rig_distrust(struct rig *rig)
{
	deploy_distrust(rig->deploy);
}

bool rig_passes_files(const struct rig *rig)
{
	return rig->method->stage || rig_leads_boot(rig);
}

bool rig_leads_boot(const struct rig *rig)
{
	return rig->method->boot;
}

void rig_note_handover(struct rig *rig)
{
	rig->handover = console_position(rig->console);
}

uint64_t rig_handover(const struct rig *rig)
{
	return rig->handover;
}

bool rig_stage(struct rig *rig, const struct boot_files *files, struct error *err)
{
	return deploy_stage(rig->deploy, files, err) || error_prefix(err, "deploy");
}

bool rig_boot(struct rig *rig, const struct boot_files *files, struct error *err)
{
	return deploy_boot(rig->deploy, files, rig->boot_cursor, err) || error_prefix(err, "boot");
}

bool rig_healthy(struct rig *rig, struct error *err)
{
	return (!rig->machine || machine_healthy(rig->machine, err)) && console_healthy(rig->console, err);
}

const char *rig_ssh_host(const struct rig *rig)
{
	return rig->machine ? MACHINE_SSH_HOST : conf_text(rig->conf, "ssh.host");
}

unsigned rig_ssh_port(const struct rig *rig)
{
	return rig->machine ? machine_ssh_port(rig->machine) : conf_number(rig->conf, "ssh.port");
}

void rig_interrupt(struct rig *rig)
{
	eventfd_write(rig->stop_fd, 1);
	console_interrupt(rig->console);
}

void rig_resume(struct rig *rig)
{
	eventfd_t count;

	eventfd_read(rig->stop_fd, &count);
	console_resume(rig->console);
}
