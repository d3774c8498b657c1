/*
 * The reader moves the target's records from a capture's rings to the engine's queue, in time
 * order, and with them the ticks, losses and readings of each slice. Between reader_start() and
 * reader_finish() only the reader thread may use it.
 */
#pragma once

#include "engine/capture/capture.h"
#include "engine/capture/exec_watch.h"
#include "engine/capture/heap_hits.h"
#include "engine/capture/scope.h"

/* The kernel wakes the reader only when a ring is a quarter full. Passes in between let the engine
 * open the files of a short-lived process while it is still there. */
#define PASS_INTERVAL (250 * MILLISECOND)

struct reader;

/* The capture's events must be running. The run begins now, and so does the first scan of /proc. */
struct reader *reader_new(struct capture *capture);
/* Frees the sources that reader_announce_kinds() made too. Accepts NULL. */
void reader_free(struct reader *reader);

struct capture *reader_capture(const struct reader *reader);
struct scope *reader_scope(const struct reader *reader);
/* NULL unless command lines are read. */
struct exec_watch *reader_exec_watch(const struct reader *reader);
/* What the probes on allocators have cost, for the caller to take. */
struct heap_hits *reader_heap_hits(struct reader *reader);
/* How many samples of `memory` with stacks have been sent. */
uint64_t reader_fault_samples(const struct reader *reader);
/* The time of the latest reader_send_watch(). */
uint64_t reader_watched_since(const struct reader *reader);
/* Everything before this time has been sent. */
uint64_t reader_reached(const struct reader *reader);
/* The same, counted from the start of the run. */
uint64_t reader_elapsed(const struct reader *reader);
/* When the run's duration is over. */
uint64_t reader_end(const struct reader *reader);
/* Whether the first event has given any sample, of the target or not. */
bool reader_has_heard_samples(const struct reader *reader);

/* Sends the capture's notes and the first scan, which it waits a little for. */
void reader_start(struct reader *reader, struct source *source, struct queue *queue,
                  const struct cadence *cadence);
/*
 * From now on passes come more often, and each wakes the engine: it reads names from the target's
 * memory, where they do not last.
 */
void reader_be_prompt(struct reader *reader);
/* Wakes the engine if what was sent should not wait, and returns when the next pass is due. */
uint64_t reader_prepare_to_sleep(struct reader *reader);
/*
 * Makes a pass over the rings: sends everything from before `horizon`, a time that has passed and
 * is before the end, with a tick at the end of each slice.
 */
void reader_advance(struct reader *reader, uint64_t horizon);
/* The same up to the present, or to just before the end if that has come. */
void reader_catch_up(struct reader *reader);
/* Disables the events, and sends what is left of the last slice. The run ends now at the latest. */
void reader_finish(struct reader *reader);
/* Sends the last record, after reader_finish(). */
void reader_send_end(struct reader *reader, enum ending ending);

/* Sends a count_record that takes effect at once. */
void reader_send_count(struct reader *reader, enum record_type type, uint64_t count);
/* Says that records may be missing between the two times, and sees to what that needs. */
void reader_send_gap(struct reader *reader, uint64_t from, uint64_t until);
/* Sends records that describe how things stand. They take effect at once, whatever their time. */
void reader_send_batch(struct reader *reader, const GByteArray *batch);
/* Sends the capture's notes, and clears them. */
void reader_send_notes(struct reader *reader);
/* Says that an addition's events start or stop now, if it has a topic. */
void reader_send_topic(struct reader *reader, const struct addition *addition, bool starts);
/* Says which calls of allocators are probed from the time that has been reached. */
void reader_send_watch(struct reader *reader, enum watch_level watch);
/* Has an addition's timer tell what it holds, and what each thread is doing now. */
void reader_sweep(struct reader *reader, const struct addition *addition);
/* Has /proc scanned for the threads that are asleep, in the process that has added switches. */
void reader_find_sleepers(struct reader *reader);
/* Has /proc scanned again soon, since tasks or mappings may have been missed. */
void reader_request_scan(struct reader *reader);
/*
 * Tells the engine that the capture's kinds have changed, since kinds_renew(). Call it before the
 * next pass, which may bring samples of a new one.
 */
void reader_announce_kinds(struct reader *reader);
/* Brings the target's list of processes up to what the records have told. */
void reader_update_family(struct reader *reader);
/* Call it when the target's CPUs may have changed. */
void reader_follow_cpus(struct reader *reader);

/*
 * Enables the incoming events and disables the outgoing ones, which may be those of the capture's
 * old list. Where one takes the place of another, each occurrence and each moment counts once. When
 * it returns, all that the outgoing events wrote has been sent.
 */
void reader_hand_over(struct reader *reader);
