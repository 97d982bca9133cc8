/* The subcommands. Each is defined beside the code that it runs. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/cli.h"

extern const struct command demo_command;
extern const struct command daemon_command;
extern const struct command status_command;
extern const struct command check_command;
extern const struct command report_command;
extern const struct command board_list_command;
extern const struct command board_calls_command;
extern const struct command board_discover_command;
extern const struct command board_test_command;
extern const struct command board_power_command;
extern const struct command board_console_command;
extern const struct command board_deploy_command;
extern const struct command board_hold_command;
extern const struct command board_release_command;
extern const struct command board_dnsmasq_command;

/* Each ends with NULL. */
extern const struct command *const kernel_commands[];
extern const struct command *const campaign_commands[];
extern const struct command *const export_commands[];
extern const struct command *const bug_commands[];
extern const struct command *const inquiry_commands[];
extern const struct command *const notify_commands[];
extern const struct command *const hub_commands[];
extern const struct command *const token_commands[];
extern const struct command *const corpus_commands[];
extern const struct command *const prog_commands[];
extern const struct command *const harness_commands[];
extern const struct command *const sys_commands[];
extern const struct command *const db_commands[];

#endif
