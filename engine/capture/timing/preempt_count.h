/*
 * The kernel's preemption count says whether a CPU is serving an interrupt. On x86 it is a variable
 * of the CPU, which a BPF program could name only if kallsyms listed variables. So the programs are
 * told how far it lies from the CPU's run queue, to which each task leads.
 */
#pragma once

#include <stdbool.h>

#include "engine/capture/timing/protocol.h"

/* Sets `preempt_count_offset` and `hardirq_mask`. False if the kernel's BTF does not tell. */
bool preempt_count_locate(struct timing_settings *settings);
