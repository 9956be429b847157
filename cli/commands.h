/* The subcommands. Each is given at least one operand, and returns the exit code. */
#ifndef QD_CLI_COMMANDS_H
#define QD_CLI_COMMANDS_H

#include "options.h"

int run_command(const options *given);
int compare_command(const options *given);
int sweep_command(const options *given);
int fit_command(const options *given);
int check_command(const options *given);
int export_command(const options *given);
int summary_command(const options *given);
int plot_command(const options *given);
int fmu_command(const options *given);
int library_command(const options *given);

#endif
