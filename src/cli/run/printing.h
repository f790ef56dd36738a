// printing.h: the three ways to show a result on standard output, each as one line.
#pragma once

#include "cli/run/program.h"

bool printing_value(program *self, const char *name);
bool printing_digest(program *self, const char *name);
bool printing_summary(program *self, const isobit_port *output);

// "640 x 480", for a grid. The caller frees it.
char *printing_extent(const isobit_field_info *field);
