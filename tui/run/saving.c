#include "tui/run/saving.h"

#include "engine/base/output.h"
#include "engine/formats/writers.h"

#define LINES_PATIENCE (3 * SECOND)

struct save {
    struct job job;
    struct client *client;
    struct query query;
    struct spike spike;
    char *stem;
    struct saved saved;
};

void saver_init(struct saver *saver, const struct run *run)
{
    *saver = (struct saver){.run = run, .client = engine_connect(run->engine)};
    mailbox_init(&saver->done);
    saver->worker = worker_new("viewer-save", &saver->done);
}

void saver_destroy(struct saver *saver)
{
    worker_stop(saver->worker);
    mailbox_destroy(&saver->done, NULL);
}

static struct query saver_query(const struct run *run, uint64_t from)
{
    const struct query *first_query = &run->first_query.query;
    struct query query = {.shape = SHAPE_ARCHIVE,
                          .span = FOREVER,
                          .floor = from,
                          .event = first_query->event,
                          .lets_event_change = first_query->lets_event_change,
                          .no_lines = first_query->no_lines,
                          .is_native = first_query->is_native,
                          .patience = LINES_PATIENCE,
                          .filter_count = first_query->filter_count};
    memcpy(query.filters, first_query->filters, sizeof query.filters);
    return query;
}

static void write_profile(struct job *job)
{
    struct save *save = (struct save *)job;
    client_ask(save->client, &save->query);
    g_autoptr(Snapshot) snapshot = client_answer(save->client, FOREVER);
    struct output output;
    if (output_open_new(&output, save->stem, ".pb.gz", &save->saved.error)) {
        pprof_write(output.stream, snapshot);
        if (output_publish(&output, &save->saved.error))
            save->saved.path = g_strdup(output.path);
    }
    output_close(&output);
}

static void start_save(struct saver *saver, uint64_t from, const char *folder, bool with_cmdlines)
{
    char name[64];
    strftime(name, sizeof name, "viewer-%Y%m%d-%H%M%S",
             localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    struct save *save = g_new(struct save, 1);
    *save = (struct save){.job = {.run = write_profile},
                          .client = saver->client,
                          .query = saver_query(saver->run, from),
                          .stem = g_build_filename(folder, name, NULL)};
    save->spike = saver->spike;
    save->query.spike = *save->spike.condition ? &save->spike : NULL;
    if (with_cmdlines)
        save->query.keys[save->query.key_count++] = &fixed_keys[KEY_CMDLINE];
    saver->unfinished++;
    worker_submit(saver->worker, &save->job);
}

void saver_start(struct saver *saver, uint64_t from, const char *folder)
{
    const struct query *first_query = &saver->run->first_query.query;
    start_save(saver, from, folder, query_key_index(first_query, &fixed_keys[KEY_CMDLINE]) >= 0);
}

void saver_start_with_cmdlines(struct saver *saver, uint64_t from, const char *folder)
{
    start_save(saver, from, folder, true);
}

bool saver_take(struct saver *saver, struct saved *saved, uint64_t deadline)
{
    struct save *save = saver->unfinished ? mailbox_wait(&saver->done, deadline) : NULL;
    if (!save)
        return false;
    saver->unfinished--;
    *saved = save->saved;
    g_free(save->stem);
    g_free(save);
    return true;
}
