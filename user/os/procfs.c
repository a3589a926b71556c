#include "os/procfs.h"

#include <stdlib.h>
#include <string.h>

char *procfs__read(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;

    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

const char *procfs__field(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!strncmp(line, key, length) && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return "";
}

u64 procfs__number(const char *text, const char *key)
{
    return g_ascii_strtoull(procfs__field(text, key), NULL, 10);
}

bool procfs__has_not_run_exec(pid_t pid)
{
    enum {
        FLAGS = 7, /* counted from the bracket that ends the name */
        FORKED_WITHOUT_EXEC = 0x40
    };
    g_autofree char *text = procfs__read(pid, "stat");
    const char *name_end = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ?: "", " ", 0);

    return g_strv_length(fields) > FLAGS &&
           (g_ascii_strtoull(fields[FLAGS], NULL, 10) & FORKED_WITHOUT_EXEC);
}

static GArray *numbered_entries(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t number = (pid_t)strtol(name, NULL, 10);

        if (number > 0)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *procfs__processes(void)
{
    return numbered_entries("/proc");
}

GArray *procfs__threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

    return numbered_entries(path);
}

GArray *procfs__family(pid_t pid)
{
    g_autoptr(GArray) all = procfs__processes();
    g_autofree pid_t *parents = g_new0(pid_t, all->len);
    GArray *family = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (guint i = 0; i < all->len; i++) {
        g_autofree char *status = procfs__read(g_array_index(all, pid_t, i), "status");

        parents[i] = (pid_t)procfs__number(status, "PPid");
    }
    g_array_append_val(family, pid);
    for (guint next = 0; next < family->len; next++) {
        for (guint i = 0; i < all->len; i++) {
            if (parents[i] == g_array_index(family, pid_t, next)) {
                g_array_append_val(family, g_array_index(all, pid_t, i));
                parents[i] = 0;
            }
        }
    }
    return family;
}
