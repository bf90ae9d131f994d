#include "client/look/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "term/painter.h"

struct recorder {
    char *path;
    int fd;
    off_t size;
    int64_t started;
    struct canvas *canvas;
    struct painter *painter;
};

/* Takes over the value. */
static enum err write_line(struct recorder *recorder, json_t *value, struct why *why)
{
    char *json = json_dumps(value, JSON_REAL_PRECISION(10));
    char *line = xasprintf("%s\n", json);
    enum err err = ERR_OK;

    if (file_write_all(recorder->fd, span_text(line))) {
        recorder->size += (off_t)strlen(line);
    } else {
        err = fail_with(why, ERR_SYSTEM, "cannot write %s: %s", recorder->path, strerror(errno));
        /* Half a line would spoil the rest for a player. */
        if (ftruncate(recorder->fd, recorder->size) != 0 && why)
            why_write(why, "%s; remove its last line", why->text);
    }
    free(line);
    free(json);
    json_decref(value);
    return err;
}

static enum err write_event(struct recorder *recorder, const char *code, struct buf *data,
                            struct why *why)
{
    double seconds = (double)(clock_now() - recorder->started) / 1000;

    return write_line(recorder, json_pack("[fss]", seconds, code, buf_text(data)), why);
}

enum err recorder_add(struct recorder *recorder, const struct term *term, struct why *why)
{
    struct term_size size = term_size(term), was = canvas_size(recorder->canvas);
    struct buf data = {0};
    enum err err = ERR_OK;

    if (size.cols != was.cols || size.rows != was.rows) {
        canvas_resize(recorder->canvas, size.cols, size.rows);
        buf_printf(&data, "%dx%d", size.cols, size.rows);
        err = write_event(recorder, "r", &data, why);
        data.len = 0;
    }
    canvas_blit(recorder->canvas, (struct rect){0, 0, size.rows, size.cols}, term, 0, 0,
                STYLE_PLAIN);
    canvas_set_cursor(recorder->canvas, term_cursor(term));
    if (!err && painter_draw(recorder->painter, recorder->canvas, COLOR_DEPTH_TRUE, &data))
        err = write_event(recorder, "o", &data, why);
    buf_free(&data);
    return err;
}

enum err recorder_new(const char *path, const struct term *term, struct recorder **out,
                      struct why *why)
{
    struct term_size size = term_size(term);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    *out = NULL;
    if (fd < 0)
        return fail_with(why, ERR_SYSTEM, "cannot record to %s: %s; name another file", path,
                         errno == EEXIST ? "it exists already" : strerror(errno));

    struct recorder *recorder = xmalloc(sizeof *recorder);
    *recorder = (struct recorder){
        xstrdup(path), fd, 0, clock_now(), canvas_new(size.cols, size.rows), painter_new(),
    };
    json_t *header =
        json_pack("{sisisisIs{ss}}", "version", 2, "width", size.cols, "height", size.rows,
                  "timestamp", (json_int_t)(clock_wall() / 1000), "env", "TERM", "xterm-256color");
    enum err err = write_line(recorder, header, why);
    if (err || (err = recorder_add(recorder, term, why))) {
        unlink(path);
        recorder_free(recorder);
        return err;
    }
    *out = recorder;
    return ERR_OK;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    close(recorder->fd);
    painter_free(recorder->painter);
    canvas_free(recorder->canvas);
    free(recorder->path);
    free(recorder);
}

const char *recorder_path(const struct recorder *recorder)
{
    return recorder->path;
}
