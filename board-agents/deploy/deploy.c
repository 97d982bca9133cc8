#include "board-agents/deploy/deploy.h"

static const struct conf_key common_keys[] = {
	{ .name = "deploy.cmdline", .type = CONF_TEXT },
	{ 0 },
};

struct deploy {
	const struct deploy_ops *ops;
	void *method;
	const char *board_cmdline;
};

void deploy_declare(const struct deploy_ops *ops, struct conf_section *conf, struct conf_problems *problems)
{
	/* A method that does nothing cannot pass a command line on. */
	if (ops->stage || ops->boot)
		conf_declare(conf, common_keys, problems);
	conf_declare(conf, ops->keys, problems);
	if (ops->check)
		ops->check(conf, problems);
}

struct deploy *deploy_open(const struct deploy_ops *ops, const struct deploy_setup *setup, struct error *err)
{
	struct deploy deploy = { .ops = ops, .board_cmdline = conf_text(setup->conf, "deploy.cmdline") };

	if (ops->open) {
		deploy.method = ops->open(setup, err);
		if (!deploy.method)
			return NULL;
	}
	return xmemdup(&deploy, sizeof(deploy));
}

void deploy_close(struct deploy *deploy)
{
	if (deploy && deploy->ops->close)
		deploy->ops->close(deploy->method);
	free(deploy);
}

/* The caller's part goes last: the kernel lets later options win, and hands whatever follows "--" to init. */
static struct boot_files complete(const struct deploy *deploy, const struct boot_files *files, struct buf *cmdline)
{
	const char *parts[] = { deploy->ops->cmdline ? deploy->ops->cmdline(deploy->method) : NULL,
				deploy->board_cmdline, files->cmdline };
	struct boot_files whole = *files;

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (parts[i] && parts[i][0])
			buf_printf(cmdline, "%s%s", cmdline->len ? " " : "", parts[i]);
	whole.cmdline = buf_str(cmdline);
	return whole;
}

bool deploy_stage(struct deploy *deploy, const struct boot_files *files, struct error *err)
{
	SCOPED(buf_free) struct buf cmdline = { 0 };
	struct boot_files whole = complete(deploy, files, &cmdline);

	return !deploy->ops->stage || deploy->ops->stage(deploy->method, &whole, err);
}

bool deploy_boot(struct deploy *deploy, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	SCOPED(buf_free) struct buf cmdline = { 0 };
	struct boot_files whole = complete(deploy, files, &cmdline);

	return !deploy->ops->boot || deploy->ops->boot(deploy->method, &whole, cursor, err);
}

void deploy_distrust(struct deploy *deploy)
{
	if (deploy->ops->distrust)
		deploy->ops->distrust(deploy->method);
}
