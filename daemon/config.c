/* The keys of lab.conf, and the references between its sections. */
#include "daemon/config_state.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/agent.h"
#include "board-agents/rig.h"
#include "daemon/data/limits.h"
#include "daemon/harness.h"
#include "daemon/hub/settings.h"
#include "daemon/notify/settings.h"
#include "daemon/repro/settings.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>

#define MAX_FILE_BYTES (4 << 20)

static bool refuse_nesting(const char *value, struct error *err)
{
	return error_set(err, ERROR_INPUT, "a template cannot use another template");
}

static bool check_public_url(const char *value, struct error *err)
{
	SCOPED(freep) char *origin = config_origin_of(value);

	return origin || error_set(err, ERROR_INPUT, "'%s' is not an address such as https://lab.example/fuzz/", value);
}

static const struct conf_key lab_keys[] = {
	{ .name = "state", .type = CONF_PATH, .fallback = "/var/lib/labfuzz" },
	{ .name = "listen", .fallback = CONFIG_DEFAULT_LISTEN, .check = config_check_listen },
	{ .name = "public-url", .check = check_public_url },
	{ .name = "descriptions", .type = CONF_PATH },
	{ .name = "extra-descriptions", .type = CONF_PATH },
	{ 0 },
};

static const struct conf_key template_keys[] = { { .name = "template" }, { 0 } };
static const struct conf_key no_template_keys[] = { { .name = "template", .check = refuse_nesting }, { 0 } };

static const struct conf_key board_keys[] = {
	{ .name = "arch", .type = CONF_CHOICE, .choices = arch_names, .required = true },
	{ .name = "tags", .type = CONF_LIST },
	{ 0 },
};

bool config_check_listen(const char *text, struct error *err)
{
	const char *colon = strrchr(text, ':');
	size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
	struct in_addr address;

	if (!digits || colon[1 + digits])
		return error_set(err, ERROR_INPUT, "'%s' is not ADDR:PORT, as in " CONFIG_DEFAULT_LISTEN, text);
	if (strtoull(colon + 1, NULL, 10) > UINT16_MAX)
		return error_set(err, ERROR_INPUT, "the port in '%s' is above 65535", text);

	SCOPED(freep) char *host = xstrndup(text, colon - text);

	return strcmp(host, "localhost") == 0 || inet_pton(AF_INET, host, &address) == 1 ||
	       error_set(err, ERROR_INPUT, "'%s' is neither localhost nor an IPv4 address such as 127.0.0.1", host);
}

char *config_origin_of(const char *text)
{
	CURLU *url = curl_url();
	char *scheme = NULL, *host = NULL, *port = NULL, *origin = NULL;

	if (url && !curl_url_set(url, CURLUPART_URL, text, 0) && !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) &&
	    (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0) &&
	    !curl_url_get(url, CURLUPART_HOST, &host, 0)) {
		bool has_port = !curl_url_get(url, CURLUPART_PORT, &port, CURLU_NO_DEFAULT_PORT);

		origin = xasprintf("%s://%s%s%s", scheme, host, has_port ? ":" : "", has_port ? port : "");
	}
	curl_free(scheme);
	curl_free(host);
	curl_free(port);
	curl_url_cleanup(url);
	return origin;
}

void config_report_dangling(struct loaded *loaded, const struct conf_section *from, const char *key,
			    enum section_kind kind, const char *name)
{
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < loaded->file.nsections; i++)
		if (loaded->file.sections[i].kind == kind)
			spelling_offer(&spelling, conf_name(loaded->file.sections[i].conf));
	if (spelling.best)
		conf_problem(loaded->problems, from, key, "%s: there is no [%s %s]; the nearest is '%s'", key,
			     config_section_names[kind], name, spelling.best);
	else
		conf_problem(loaded->problems, from, key, "%s: there is no [%s %s]", key, config_section_names[kind],
			     name);
}

static void read_lab(struct loaded *loaded)
{
	struct config_file *file = &loaded->file;

	if (!config_file_find(file, SECTION_LAB, "")) {
		struct config_section defaults = { SECTION_LAB, conf_section_new("lab", "", loaded->config.path, 1),
						   false };

		PUSH(file->sections, file->nsections, defaults);
	}
	struct conf_section *conf = config_file_find(file, SECTION_LAB, "")->conf;

	conf_declare(conf, lab_keys, loaded->problems);
	conf_declare(conf, repro_lab_keys, loaded->problems);
	conf_declare(conf, limits_lab_keys, loaded->problems);
	conf_finish(conf, loaded->problems);
	loaded->config.section = conf;
	loaded->config.state_dir = conf_text(conf, "state");
	loaded->config.listen = conf_text(conf, "listen");
	loaded->config.public_url = conf_text(conf, "public-url");
	loaded->config.descriptions = conf_text(conf, "descriptions");
	loaded->config.extra_descriptions = conf_text(conf, "extra-descriptions");
}

static struct board_config read_board(struct loaded *loaded, struct conf_section *conf, struct map *addresses)
{
	conf_declare(conf, template_keys, loaded->problems);
	const char *name = conf_text(conf, "template");

	if (name && name[0]) {
		const struct config_section *template = config_file_find(&loaded->file, SECTION_TEMPLATE, name);

		if (template)
			conf_inherit(conf, template->conf);
		else
			config_report_dangling(loaded, conf, "template", SECTION_TEMPLATE, name);
		if (!template || template->damaged)
			conf_allow_missing(conf);
	}
	conf_declare(conf, board_keys, loaded->problems);
	agent_declare(conf, loaded->problems);
	conf_finish(conf, loaded->problems);
	rig_check_apart(conf, addresses, loaded->problems);
	return (struct board_config){ .name = conf_name(conf), .arch = conf_number(conf, "arch"), .section = conf };
}

static void check_template(struct loaded *loaded, struct conf_section *conf)
{
	conf_allow_missing(conf);
	conf_declare(conf, no_template_keys, loaded->problems);
	conf_declare(conf, board_keys, loaded->problems);
	agent_declare(conf, loaded->problems);
	/* A board that uses it knows all its drivers, and so knows better which keys exist. */
	for (size_t i = 0; i < loaded->config.nboards; i++) {
		const char *used = conf_text(loaded->config.boards[i].section, "template");

		if (used && strcmp(used, conf_name(conf)) == 0)
			return;
	}
	conf_finish(conf, loaded->problems);
}

static void read_sections(struct loaded *loaded)
{
	struct config *config = &loaded->config;
	const struct config_section *sections = loaded->file.sections;
	size_t count = loaded->file.nsections;
	struct board_config *boards = arena_array(&loaded->arena, count, sizeof(*boards));
	const struct conf_section **notifies = arena_array(&loaded->arena, count, sizeof(struct conf_section *));
	const struct conf_section **harnesses = arena_array(&loaded->arena, count, sizeof(struct conf_section *));
	SCOPED(map_free) struct map addresses = { 0 };

	config->boards = boards;
	config->harnesses = harnesses;
	config->notifies = notifies;
	for (size_t i = 0; i < count; i++) {
		if (sections[i].damaged)
			conf_allow_missing(sections[i].conf);
		if (sections[i].kind == SECTION_BOARD) {
			boards[config->nboards] = read_board(loaded, sections[i].conf, &addresses);
			config->nboards++;
		}
	}
	config_read_kernels(loaded);
	config_read_campaigns(loaded);
	for (size_t i = 0; i < count; i++) {
		struct conf_section *conf = sections[i].conf;

		if (sections[i].kind == SECTION_TEMPLATE) {
			check_template(loaded, conf);
		} else if (sections[i].kind == SECTION_HARNESS) {
			conf_declare(conf, harness_keys, loaded->problems);
			conf_finish(conf, loaded->problems);
			harnesses[config->nharnesses++] = conf;
		} else if (sections[i].kind == SECTION_NOTIFY) {
			notify_declare(conf, config, loaded->problems);
			notifies[config->nnotifies++] = conf;
		} else if (sections[i].kind == SECTION_HUB) {
			hub_declare(conf, config, loaded->problems);
			config->hub = conf;
		}
	}
}

static void add_line(struct buf *out, const char *text)
{
	text_add_printable(out, text, strlen(text), false);
	buf_putc(out, '\n');
}

struct config *config_load(const char *path, struct buf *problems)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	if (!file_read_text(path, MAX_FILE_BYTES, &text, &err)) {
		add_line(problems, err.text);
		return NULL;
	}
	struct loaded *loaded = xcalloc(1, sizeof(*loaded));

	loaded->config.path = arena_strdup(&loaded->arena, path);
	loaded->problems = conf_problems_new();
	config_file_parse(&loaded->file, path, &text, loaded->problems);
	read_lab(loaded);
	read_sections(loaded);
	if (!conf_problem_count(loaded->problems))
		return &loaded->config;
	for (size_t i = 0; i < conf_problem_count(loaded->problems); i++)
		add_line(problems, conf_problem_text(loaded->problems, i));
	config_free(&loaded->config);
	return NULL;
}

void config_free(struct config *config)
{
	struct loaded *loaded = (struct loaded *)config;

	if (!loaded)
		return;
	conf_problems_free(loaded->problems);
	config_file_free(&loaded->file);
	arena_free(&loaded->arena);
	free(loaded);
}

static const struct campaign_config *only_campaign(const struct config *config, struct error *err)
{
	if (config->ncampaigns == 1)
		return config->campaigns;
	error_format(err, ERROR_INPUT, "%s has %zu campaigns, so name the one to run", config->path,
		     config->ncampaigns);
	return NULL;
}

const struct campaign_config *config_find_campaign(const struct config *config, const char *name, struct error *err)
{
	struct spelling spelling = { .word = name };

	if (!name)
		return only_campaign(config, err);
	for (size_t i = 0; i < config->ncampaigns; i++) {
		if (strcmp(config->campaigns[i].name, name) == 0)
			return &config->campaigns[i];
		spelling_offer(&spelling, config->campaigns[i].name);
	}
	if (spelling.best)
		error_format(err, ERROR_INPUT, "%s has no [campaign %s]; the nearest is '%s'", config->path, name,
			     spelling.best);
	else
		error_format(err, ERROR_INPUT, "%s has no [campaign %s], nor any other", config->path, name);
	return NULL;
}
