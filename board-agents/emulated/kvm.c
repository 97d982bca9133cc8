#include "board-agents/emulated/kvm.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "power/pause.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TRIAL_MS 8000
#define READ_BYTES 4096
#define EXIT_WAIT_MS 1000
/* Every kernel that can serve SSH prints this, once its timers, interrupts and scheduler work. */
#define SIGN_OF_LIFE "NET: Registered"

#if defined(__x86_64__)
#define HOST_ARCH ARCH_X86_64
#elif defined(__aarch64__)
#define HOST_ARCH ARCH_ARM64
#else
#define HOST_ARCH ARCH_COUNT
#endif

enum answer {
	ANSWER_NONE, /* the trial could not be held, or showed nothing about KVM */
	ANSWER_WORKS,
	ANSWER_BROKEN,
	ANSWER_REFUSED, /* no device, or no permission: quick to learn and easy to change, so it is not cached */
};

static const char *const answer_names[] = { [ANSWER_WORKS] = "works", [ANSWER_BROKEN] = "broken" };

static struct {
	pthread_mutex_t lock;
	enum answer answer;
	struct error why_not;
	bool announced;
} kvm = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* NULL if this user has no cache. */
static char *cache_dir(void)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (cache && cache[0])
		return xasprintf("%s/labfuzz", cache);
	return home && home[0] ? xasprintf("%s/.cache/labfuzz", home) : NULL;
}

/* The cache holds the answer and the host's boot ID. NULL if that is unknown. */
static char *cache_entry(enum answer answer)
{
	SCOPED(buf_free) struct buf boot_id = { 0 };
	struct error err;

	if (!file_read("/proc/sys/kernel/random/boot_id", 64, &boot_id, &err))
		return NULL;
	return xasprintf("%s %s", answer_names[answer], buf_str(&boot_id));
}

static enum answer recall(const char *path)
{
	SCOPED(buf_free) struct buf stored = { 0 };
	struct error err;

	if (!file_read(path, 128, &stored, &err))
		return ANSWER_NONE;
	for (enum answer answer = ANSWER_WORKS; answer <= ANSWER_BROKEN; answer++) {
		SCOPED(freep) char *entry = cache_entry(answer);

		if (entry && strcmp(entry, buf_str(&stored)) == 0)
			return answer;
	}
	return ANSWER_NONE;
}

static void remember(const char *dir, const char *path, enum answer answer)
{
	SCOPED(freep) char *entry = cache_entry(answer);
	struct error err;

	if (entry && !(file_make_dirs(dir, 0755, &err) && file_write(path, entry, strlen(entry), 0644, &err)))
		log_debug("the KVM trial will be repeated next time: %s", err.text);
}

static enum answer watch_trial(struct child *qemu, int serial_fd, int stop_fd, struct error *err)
{
	struct pollfd polls[] = { { .fd = serial_fd, .events = POLLIN }, { .fd = stop_fd, .events = POLLIN } };
	SCOPED(buf_free) struct buf output = { 0 };

	for (uint64_t deadline = clock_ms() + TRIAL_MS; clock_ms() < deadline;) {
		if (poll(polls, ARRAY_LEN(polls), clock_left_ms(deadline)) <= 0)
			continue;
		if (polls[1].revents) {
			error_format(err, ERROR_LAB, "interrupted");
			return ANSWER_NONE;
		}
		ssize_t got = read(serial_fd, buf_reserve(&output, READ_BYTES), READ_BYTES);

		/* If QEMU refused the kernel, the next one may still run under KVM. */
		if (got <= 0 && !child_running(qemu, EXIT_WAIT_MS, err))
			return strstr(err->text, "failed to initialize kvm") ? ANSWER_REFUSED : ANSWER_NONE;
		output.len += MAX(got, 0);
		if (memmem(output.data, output.len, SIGN_OF_LIFE, strlen(SIGN_OF_LIFE)))
			return ANSWER_WORKS;
		buf_consume(&output, output.len - MIN(output.len, strlen(SIGN_OF_LIFE)));
	}
	return ANSWER_BROKEN;
}

static enum answer hold_trial(const struct qemu_launch *board, int stop_fd, struct error *err)
{
	int serial[2];

	if (!qemu_direct_kernel(board)) {
		error_format(err, ERROR_LAB,
			     "only deploy = qemu, or -kernel in qemu.args, has a kernel for a trial boot");
		return ANSWER_NONE;
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, serial) != 0) {
		error_format_errno(err, ERROR_LAB, "socketpair");
		return ANSWER_NONE;
	}
	struct qemu_launch trial = {
		.arch = board->arch,
		.kvm = true,
		.memory_bytes = board->memory_bytes,
		.cpus = 1,
		.kernel = qemu_direct_kernel(board),
		.cmdline = qemu_console_option(board->arch),
		.serial_fd = serial[1],
		.qmp_fd = -1,
	};
	SCOPED(closep) int serial_fd = serial[0];
	SCOPED(child_closep) struct child *qemu = qemu_start(&trial, err);

	close(serial[1]);
	return qemu ? watch_trial(qemu, serial_fd, stop_fd, err) : ANSWER_NONE;
}

static enum answer find_answer(const struct qemu_launch *launch, int stop_fd, struct error *why_not)
{
	SCOPED(freep) char *dir = cache_dir();
	SCOPED(freep) char *path = dir ? xasprintf("%s/kvm-trial", dir) : NULL;
	enum answer answer = path ? recall(path) : ANSWER_NONE;

	if (answer == ANSWER_NONE || (answer == ANSWER_WORKS && access("/dev/kvm", R_OK | W_OK) != 0)) {
		answer = hold_trial(launch, stop_fd, why_not);
		if (path && (answer == ANSWER_WORKS || answer == ANSWER_BROKEN))
			remember(dir, path, answer);
	}
	if (answer == ANSWER_BROKEN)
		error_format(why_not, ERROR_LAB, "a trial guest did not boot in %d s%s%s", TRIAL_MS / 1000,
			     path ? "; to try again, remove " : "", path ? path : "");
	return answer;
}

bool kvm_choose(enum qemu_accel wanted, struct qemu_launch *launch, int stop_fd, struct error *err)
{
	launch->kvm = false;
	if (wanted == QEMU_ACCEL_KVM && launch->arch != HOST_ARCH)
		return error_set(err, ERROR_INPUT, "qemu.accel = kvm, but this host is not %s",
				 arch_names[launch->arch]);
	if (wanted == QEMU_ACCEL_TCG || launch->arch != HOST_ARCH)
		return true;

	LOCKED(&kvm.lock);
	if (kvm.answer == ANSWER_NONE)
		kvm.answer = find_answer(launch, stop_fd, &kvm.why_not);
	if (!power_pause(stop_fd, 0, err))
		return false;
	launch->kvm = kvm.answer == ANSWER_WORKS;
	if (launch->kvm)
		return true;
	if (wanted == QEMU_ACCEL_KVM)
		return error_set(err, ERROR_LAB, "qemu.accel = kvm, but KVM is not usable: %s", kvm.why_not.text);
	if (!kvm.announced)
		log_info("emulating %s in software, as KVM is not usable: %s", arch_names[launch->arch],
			 kvm.why_not.text);
	kvm.announced = true;
	return true;
}
