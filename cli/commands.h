/* The subcommands. Each is defined in the file named after its first word. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/cli.h"

extern const struct command demo_command __attribute__((weak));
extern const struct command daemon_command __attribute__((weak));
extern const struct command status_command __attribute__((weak));
extern const struct command check_command __attribute__((weak));
extern const struct command campaign_run_command __attribute__((weak));
extern const struct command bug_list_command __attribute__((weak));
extern const struct command bug_show_command __attribute__((weak));
extern const struct command prog_gen_command __attribute__((weak));
extern const struct command prog_mutate_command __attribute__((weak));
extern const struct command prog_fmt_command __attribute__((weak));
extern const struct command sys_check_command __attribute__((weak));
extern const struct command sys_extract_command __attribute__((weak));
extern const struct command report_command __attribute__((weak));
extern const struct command board_list_command __attribute__((weak));
extern const struct command board_discover_command __attribute__((weak));
extern const struct command board_test_command __attribute__((weak));
extern const struct command board_power_command __attribute__((weak));
extern const struct command board_console_command __attribute__((weak));
extern const struct command board_deploy_command __attribute__((weak));
extern const struct command board_hold_command __attribute__((weak));
extern const struct command board_release_command __attribute__((weak));
extern const struct command board_dnsmasq_command __attribute__((weak));

#endif
