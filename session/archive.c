#include "session/archive.h"

#include <fcntl.h>
#include <unistd.h>

/* Positions are kept here and not in the files' descriptors, which forked copies share. */
struct Archive {
    int entries, texts;
    size_t count, text_bytes;
};

/* At `offset` among the texts are the command and the reason, each with a zero byte after it. */
typedef struct {
    uint64_t parent, hash, offset, length;
} Entry;

void record_clear(Record *record)
{
    g_free(record->command);
}

static int nameless_file(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "pleach-XXXXXX", NULL);
    const int file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (file >= 0)
        unlink(path);
    return file;
}

Archive *archive_new(void)
{
    Archive *archive = g_new(Archive, 1);
    *archive = (Archive){.entries = nameless_file(), .texts = nameless_file()};
    if (archive->entries < 0 || archive->texts < 0)
        g_clear_pointer(&archive, archive_free);
    return archive;
}

void archive_free(Archive *archive)
{
    close(archive->entries);
    close(archive->texts);
    g_free(archive);
}

size_t archive_count(const Archive *archive)
{
    return archive->count;
}

static bool write_at(int file, const void *bytes, size_t length, size_t offset)
{
    return pwrite(file, bytes, length, (off_t)offset) == (ssize_t)length;
}

bool archive_append(Archive *archive, const Record *records, size_t count)
{
    g_autofree Entry *entries = g_new(Entry, count);
    g_autoptr(GString) texts = g_string_new("");
    for (size_t k = 0; k < count; k++) {
        const size_t start = texts->len;
        g_string_append_printf(texts, "%s%c%s%c", records[k].command ? records[k].command : "", 0,
                               records[k].reason ? records[k].reason : "", 0);
        entries[k] = (Entry){records[k].parent, records[k].hash, archive->text_bytes + start,
                             texts->len - start};
    }
    if (!write_at(archive->texts, texts->str, texts->len, archive->text_bytes) ||
        !write_at(archive->entries, entries, count * sizeof(Entry), archive->count * sizeof(Entry)))
        return false;
    archive->count += count;
    archive->text_bytes += texts->len;
    return true;
}

bool archive_read(const Archive *archive, size_t number, Record *record, GError **error)
{
    Entry entry = {0};
    const bool has_entry = pread(archive->entries, &entry, sizeof entry,
                                 (off_t)(number * sizeof entry)) == sizeof entry;
    g_autofree char *text = g_malloc0(entry.length + 2);
    if (!has_entry ||
        pread(archive->texts, text, entry.length, (off_t)entry.offset) != (ssize_t)entry.length)
        return fail_as(error, ERROR_FILE, "cannot read revision %zu back from its temporary file",
                       number);
    const char *reason = text + strlen(text) + 1;
    *record = (Record){entry.parent, entry.hash, g_steal_pointer(&text),
                       *reason ? g_intern_string(reason) : NULL};
    return true;
}
