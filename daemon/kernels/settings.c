#include "daemon/kernels/settings.h"

#include "base/text.h"
#include "daemon/kernels/git.h"

#include <ctype.h>
#include <string.h>

#define SHA256_DIGITS 64
#define DEFAULT_KEEP 3
#define DEFAULT_FETCH_TIMEOUT_MS (3600ULL * 1000)
#define DEFAULT_BUILD_TIMEOUT_MS (12ULL * 3600 * 1000)

bool settings_check_make_path(const char *path, struct error *err)
{
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		if (isascii(*at) && !isalnum(*at) && (!strchr("/._+@-", *at) || *path == '-'))
			return error_set(err, ERROR_INPUT,
					 "the kernel's makefiles cannot take '%.200s', for the '%c' in it: "
					 "use only letters, digits and / . _ + @ -",
					 path, *at);
	return true;
}

static bool check_sha256(const char *value, struct error *err)
{
	return (git_is_hash(value) && strlen(value) == SHA256_DIGITS) ||
	       error_set(err, ERROR_INPUT, "'%s' is not the 64 hexadecimal digits that sha256sum prints", value);
}

static bool check_url(const char *value, struct error *err)
{
	for (const char *const *start = WORDS("https://", "http://", "ftp://", "file://"); *start; start++)
		if (strncasecmp(value, *start, strlen(*start)) == 0)
			return true;
	return error_set(err, ERROR_INPUT, "it must start with https://, http://, ftp:// or file://");
}

static bool check_not_empty(const char *value, struct error *err)
{
	return *value || error_set(err, ERROR_INPUT, "needs a value");
}

static bool check_inside(const char *value, struct error *err)
{
	SCOPED(freep) char *framed = xasprintf("/%s/", value);

	return (*value && *value != '/' && !strstr(framed, "/../")) ||
	       error_set(err, ERROR_INPUT, "'%s' is not a path inside the source, such as out/bzImage", value);
}

static bool check_subfolder(const char *value, struct error *err)
{
	return check_inside(value, err) && settings_check_make_path(value, err);
}

static bool check_make_arg(const char *word, struct error *err)
{
	size_t name_len = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
	const char *bad = strpbrk(word, "$`;&|<>()");

	if (!name_len || word[name_len] != '=')
		return error_set(err, ERROR_INPUT, "'%s' is not of the form NAME=VALUE", word);
	if (bad)
		return error_set(err, ERROR_INPUT,
				 "make or its shell would act on the '%c' in '%s'; use 'build' for that", *bad, word);
	for (const char *const *ours = WORDS("O=", "M=", "ARCH=", "CROSS_COMPILE=", "KBUILD_OUTPUT="); *ours; ours++)
		if (text_starts_with(word, *ours))
			return error_set(err, ERROR_INPUT, "labfuzz sets %.*s itself", (int)name_len, word);
	return true;
}

static const struct conf_key shared_keys[] = {
	{ .name = "git", .check = check_not_empty },	 { .name = "branch", .check = check_not_empty },
	{ .name = "tag", .check = check_not_empty },	 { .name = "commit" },
	{ .name = "folder", .type = CONF_PATH },	 { .name = "url", .check = check_url },
	{ .name = "sha256", .check = check_sha256 },	 { .name = "patches", .type = CONF_PATHS },
	{ .name = "make-args", .type = CONF_COMMAND },	 { .name = "build", .type = CONF_COMMAND },
	{ .name = "output.modules", .type = CONF_LIST }, { 0 },
};

static const struct conf_key kernel_keys[] = {
	{ .name = "defconfig", .type = CONF_LIST },
	{ .name = "config", .type = CONF_PATH },
	{ .name = "fragments", .type = CONF_PATHS },
	{ .name = "cross-compile", .check = settings_check_make_path },
	{ .name = "jobs", .type = CONF_NUMBER, .min = 1, .max = 4096 },
	{ .name = "fetch-timeout", .type = CONF_DURATION, .min = 1000 },
	{ .name = "build-timeout", .type = CONF_DURATION, .min = 1000 },
	{ .name = "build-dir", .type = CONF_PATH },
	{ .name = "keep", .type = CONF_NUMBER, .min = 1, .max = 10000 },
	{ .name = "output.image", .check = check_inside },
	{ .name = "output.vmlinux", .check = check_inside },
	{ .name = "output.config", .check = check_inside },
	{ .name = "output.root", .check = check_inside },
	{ .name = "output.module-tree", .check = check_inside },
	{ .name = "output.dtbs", .check = check_inside },
	{ .name = "output.build-dir", .check = check_subfolder },
	{ 0 },
};

static const struct conf_key module_keys[] = { { .name = "dir", .check = check_subfolder }, { 0 } };

/* A key with a bad value has its own problem already, so what counts here is whether it was written. */
static const char *first_written(const struct conf_section *conf, const char *const *keys)
{
	while (*keys && !conf_line(conf, *keys))
		keys++;
	return *keys;
}

static void refuse(const struct conf_section *conf, const char *const *keys, const char *why,
		   struct conf_problems *problems)
{
	for (; *keys; keys++)
		if (conf_line(conf, *keys))
			conf_problem(problems, conf, *keys, "%s: %s", *keys, why);
}

static const char *at_most_one(const struct conf_section *conf, const char *const *keys, struct conf_problems *problems)
{
	const char *first = first_written(conf, keys);

	for (; first && *keys; keys++)
		if (*keys != first && conf_line(conf, *keys))
			conf_problem(problems, conf, *keys, "%s: give only one of '%s' and '%s'", *keys, first, *keys);
	return first;
}

static void check_each(const struct conf_section *conf, const char *key, bool (*check)(const char *, struct error *),
		       struct conf_problems *problems)
{
	struct error err;

	for (const char *const *word = conf_words(conf, key); *word; word++)
		if (!check(*word, &err))
			conf_problem(problems, conf, key, "%s: %s", key, err.text);
}

/* As for git itself, a colon before the first slash makes a URL. */
static const char *locate_repository(const char *given, const char *conf_path, struct arena *arena)
{
	if (!given || *given == '/' || given[strcspn(given, ":/")] == ':')
		return given;
	const char *slash = strrchr(conf_path, '/');
	SCOPED(freep) char *folder = slash ? xstrndup(conf_path, slash + 1 - conf_path) : xstrdup(".");
	SCOPED(freep) char *absolute = realpath(folder, NULL);

	return arena_printf(arena, "%s/%s", absolute ? absolute : folder, given);
}

static struct source_config read_source(const struct conf_section *conf, const char *conf_path, struct arena *arena,
					struct conf_problems *problems)
{
	const char *commit = conf_has(conf, "git") ? conf_text(conf, "commit") : NULL;

	if (conf_line(conf, "git"))
		at_most_one(conf, WORDS("branch", "tag", "commit"), problems);
	else
		refuse(conf, WORDS("branch", "tag"), "it needs 'git'", problems);
	if (commit && !git_is_hash(commit))
		conf_problem(problems, conf, "commit", "commit: '%s' is not a hash; for a name use 'branch' or 'tag'",
			     commit);
	if (!conf_line(conf, "url"))
		refuse(conf, WORDS("sha256"), "it needs 'url'", problems);
	else if (!conf_line(conf, "sha256"))
		conf_problem(problems, conf, "url", "url: it needs 'sha256', the checksum of the file");
	check_each(conf, "make-args", check_make_arg, problems);
	check_each(conf, "output.modules", check_inside, problems);
	return (struct source_config){
		.git = locate_repository(conf_text(conf, "git"), conf_path, arena),
		.branch = conf_text(conf, "branch"),
		.tag = conf_text(conf, "tag"),
		.commit = commit,
		.folder = conf_text(conf, "folder"),
		.url = conf_text(conf, "url"),
		.sha256 = conf_text(conf, "sha256"),
		.patches = conf_words(conf, "patches"),
	};
}

enum kernel_method kernel_method(const struct conf_section *kernel)
{
	if (!first_written(kernel, WORDS("git", "folder", "url")))
		return KERNEL_PREBUILT;
	if (conf_line(kernel, "build"))
		return KERNEL_COMMAND;
	return first_written(kernel, WORDS("git", "folder", "defconfig", "config", "fragments", "patches"))
		       ? KERNEL_KBUILD
		       : KERNEL_DOWNLOADED;
}

static void check_method(const struct conf_section *conf, struct conf_problems *problems)
{
	const char *const *outputs = WORDS("output.image", "output.vmlinux", "output.config", "output.root",
					   "output.modules", "output.module-tree", "output.dtbs", "output.build-dir");
	enum kernel_method method = kernel_method(conf);

	if (method == KERNEL_PREBUILT) {
		refuse(conf, WORDS("patches", "defconfig", "config", "fragments", "build"),
		       "it needs a source: 'git', 'folder' or 'url'", problems);
		refuse(conf, outputs, "it needs 'build' or 'url'", problems);
	} else if (method == KERNEL_KBUILD) {
		refuse(conf, outputs, "it needs 'build'; labfuzz finds what make leaves", problems);
	} else if (!conf_line(conf, "output.image") && (method == KERNEL_COMMAND || first_written(conf, outputs))) {
		conf_problem(problems, conf, NULL, "[kernel %s] needs 'output.image', the path of what the board boots",
			     conf_name(conf));
	}
	if (method == KERNEL_COMMAND)
		refuse(conf, WORDS("defconfig"), "the 'build' command configures the kernel itself", problems);
	if (method == KERNEL_DOWNLOADED)
		refuse(conf, WORDS("output.build-dir"),
		       "it needs 'build'; unpack the folder and name it as 'build-dir'", problems);
	if (method == KERNEL_KBUILD || method == KERNEL_COMMAND)
		refuse(conf, WORDS("vmlinux", "build-dir", "source"), "it is for a prebuilt kernel", problems);
}

struct source_config kernel_settings_declare(struct conf_section *conf, const char *conf_path, struct arena *arena,
					     struct conf_problems *problems)
{
	conf_declare(conf, shared_keys, problems);
	conf_declare(conf, kernel_keys, problems);
	if (at_most_one(conf, WORDS("image", "git", "folder", "url"), problems))
		check_method(conf, problems);
	else
		conf_problem(problems, conf, NULL, "[kernel %s] needs 'image', or a source: 'git', 'folder' or 'url'",
			     conf_name(conf));
	at_most_one(conf, WORDS("config", "defconfig"), problems);
	check_each(conf, "defconfig", settings_check_make_path, problems);
	return read_source(conf, conf_path, arena, problems);
}

struct source_config module_settings_declare(struct conf_section *conf, const char *conf_path, struct arena *arena,
					     struct conf_problems *problems)
{
	conf_declare(conf, shared_keys, problems);
	conf_declare(conf, module_keys, problems);
	if (!at_most_one(conf, WORDS("git", "folder", "url"), problems))
		conf_problem(problems, conf, NULL, "[module %s] needs a source: 'git', 'folder' or 'url'",
			     conf_name(conf));
	else if (!conf_line(conf, "git"))
		refuse(conf, WORDS("commit"), "it needs 'git'", problems);
	if (!conf_line(conf, "output.modules"))
		refuse(conf, WORDS("build"), "it needs 'output.modules', the .ko files that it makes", problems);
	return read_source(conf, conf_path, arena, problems);
}

const struct source_config *kernel_source(const struct kernel_config *kernel, const char *component)
{
	for (size_t i = 0; i < kernel->nexternals; i++)
		if (strcmp(kernel->externals[i]->name, component) == 0)
			return &kernel->externals[i]->source;
	return strcmp(kernel->name, component) == 0 ? &kernel->source : NULL;
}

bool kernel_is_all_prebuilt(const struct kernel_config *kernel)
{
	return kernel->image && !kernel->nexternals;
}

/* These have no fallback in the table, so that `check` does not list them for every prebuilt kernel. */
unsigned kernel_builds_to_keep(const struct kernel_config *kernel)
{
	return conf_has(kernel->section, "keep") ? conf_number(kernel->section, "keep") : DEFAULT_KEEP;
}

uint64_t kernel_fetch_timeout_ms(const struct kernel_config *kernel)
{
	return conf_has(kernel->section, "fetch-timeout") ? conf_number(kernel->section, "fetch-timeout")
							  : DEFAULT_FETCH_TIMEOUT_MS;
}

uint64_t kernel_build_timeout_ms(const struct kernel_config *kernel)
{
	return conf_has(kernel->section, "build-timeout") ? conf_number(kernel->section, "build-timeout")
							  : DEFAULT_BUILD_TIMEOUT_MS;
}
