/*
 * The library that `run` loads into a job. When the process has loaded code that may need probes,
 * the agent has it wait at the tracer's gate, asleep, before any of that code has run.
 *
 * It exports no MPI name, so no program takes it for MPI, and it is linked without symbol versions,
 * so it loads beside any C library.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>

#include "agent/debug_file.h"
#include "agent/elf_file.h"
#include "agent/injection.h"
#include "agent/settings.h"
#include "include/mpitrace.h"

#define SECTIONS_PER_READ 32

struct agent_settings agent_settings = {.magic = AGENT_SETTINGS_MAGIC};

struct iovec agent_image;
bool agent_is_in_rank;

/* The loader's lock, or there being one thread, protects these. */
static unsigned long long loads_seen;
static bool has_begun, has_given_up;

static bool names_mpi(const char *names, size_t bytes)
{
    static const char parts[][sizeof("mpitrace_")] = {"MPI_", "\0mpi_", "\0pmpi_", "\0ipm_",
                                                      "mpitrace_"};

    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
        if (memmem(names, bytes, parts[i], 1 + strlen(parts[i] + 1)))
            return true;
    }
    return false;
}

static bool imports_or_exports_mpi(const struct dl_phdr_info *object)
{
    const Elf64_Dyn *tag = NULL;
    uint64_t names = 0, bytes = 0;

    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            tag = (const Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    }
    for (; tag && tag->d_tag; tag++) {
        if (tag->d_tag == DT_STRTAB)
            names = tag->d_un.d_ptr;
        if (tag->d_tag == DT_STRSZ)
            bytes = tag->d_un.d_val;
    }
    /* The loader relocates these tags only where it can write to them. */
    if (names < object->dlpi_addr)
        names += object->dlpi_addr;
    return names && names_mpi((const char *)names, bytes);
}

/* Markers, or in a program any symbols, which may show that it has MPI linked in. */
static bool is_telling(int fd, const Elf64_Ehdr *header, const Elf64_Shdr *section, bool is_program)
{
    bool is_loaded = section->sh_flags & SHF_ALLOC, is_note = section->sh_type == SHT_NOTE;
    char name[32] = "";
    Elf64_Shdr names;

    if (is_program && section->sh_type == SHT_SYMTAB)
        return true;
    if (!(is_program ? is_note || !is_loaded : is_note && !is_loaded) ||
        !elf_file__read(fd, header->e_shoff + header->e_shstrndx * sizeof(names), &names,
                        sizeof(names)) ||
        !elf_file__read(fd, names.sh_offset + section->sh_name, name, sizeof(name) - 1))
        return false;
    if (!strcmp(name, ".gnu_debuglink"))
        return debug_file__exists_for_link(fd, section);
    if (!strcmp(name, ".note.gnu.build-id"))
        return debug_file__exists_for_build_id(fd, section);
    return !strcmp(name, MPITRACE_NOTE_SECTION);
}

static bool has_telling_section(const char *path, bool is_program)
{
    Elf64_Shdr sections[SECTIONS_PER_READ];
    int fd = elf_file__open(path);
    Elf64_Ehdr header;
    bool found = false;

    if (fd < 0)
        return false;
    if (!elf_file__read(fd, 0, &header, sizeof(header)))
        header.e_shnum = 0;
    for (size_t i = 0; i < header.e_shnum && !found; i++) {
        size_t left = header.e_shnum - i,
               batch = left < SECTIONS_PER_READ ? left : SECTIONS_PER_READ;
        const Elf64_Shdr *section = &sections[i % SECTIONS_PER_READ];

        if (section == sections && !elf_file__read(fd, header.e_shoff + i * sizeof(*section),
                                                   sections, batch * sizeof(*section)))
            break;
        found = is_telling(fd, &header, section, is_program);
    }
    syscall(SYS_close, fd);
    return found;
}

struct survey {
    unsigned long long loads;
    size_t objects, first_new;
};

static int count_object(struct dl_phdr_info *object, size_t size, void *data)
{
    struct survey *survey = data;

    (void)size;
    survey->loads = object->dlpi_adds;
    survey->objects++;
    return survey->loads == loads_seen;
}

static int examine_object(struct dl_phdr_info *object, size_t size, void *data)
{
    struct survey *survey = data;
    bool is_program = !survey->objects;

    (void)size;
    if (survey->objects++ < survey->first_new || object->dlpi_addr == (uintptr_t)&__ehdr_start)
        return false;
    return imports_or_exports_mpi(object) ||
           has_telling_section(is_program ? "/proc/self/exe" : object->dlpi_name, is_program);
}

static bool has_loaded_code_of_interest(void)
{
    struct survey survey = {0};
    unsigned long long new_objects;

    dl_iterate_phdr(count_object, &survey);
    new_objects = survey.loads - loads_seen;
    loads_seen = survey.loads;
    survey.first_new = survey.objects > new_objects ? survey.objects - new_objects : 0;
    survey.objects = 0;
    return new_objects && dl_iterate_phdr(examine_object, &survey);
}

static bool is_trusted(int gate)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return !syscall(SYS_getsockopt, gate, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
           (peer.uid == 0 || peer.uid == (uid_t)syscall(SYS_getuid));
}

/* Returns false if the tracer is silent for too long. It sends bytes while it is busy with others.
 */
static bool await_hang_up(struct pollfd *gate)
{
    char news = GATE_BUSY;
    long ready;

    do {
        struct timespec left = {agent_settings.wait_limit_ms / 1000, 0};

        /* The system call itself counts the time down. */
        while ((ready = syscall(SYS_ppoll, gate, 1, &left, NULL, 0)) < 0 && errno == EINTR)
            continue;
    } while (ready > 0 && syscall(SYS_read, gate->fd, &news, 1) > 0);
    agent_is_in_rank |= news == GATE_IS_RANK;
    return ready != 0;
}

/* The tracer answers by hanging up, as it does if it dies. */
static void wait_at_gate(void)
{
    struct pollfd gate = {
        (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), POLLIN,
        0};
    struct timespec now;

    if (gate.fd < 0)
        return;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    if (!syscall(SYS_connect, gate.fd, &agent_settings.gate, sizeof(agent_settings.gate)) &&
        is_trusted(gate.fd)) {
        syscall(SYS_sendto, gate.fd, &now, sizeof(now), MSG_NOSIGNAL, NULL, 0);
        has_given_up = !await_hang_up(&gate);
    }
    /* As the holder does when it ends, so that no later program waits in vain. */
    if (has_given_up && injection__sees_holder(&agent_settings))
        syscall(SYS_fchmodat, AT_FDCWD, agent_settings.path, 0444);
    syscall(SYS_close, gate.fd);
}

static void map_own_file(const char *path)
{
    int fd = elf_file__open(path);
    long bytes = syscall(SYS_lseek, fd, 0, SEEK_END);
    void *image = (void *)syscall(SYS_mmap, NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0);

    if (image != MAP_FAILED)
        agent_image = (struct iovec){image, bytes};
    syscall(SYS_close, fd);
}

/* Waits until the C library has set up the environment. */
static void begin(void)
{
    Dl_info self;

    has_begun = environ != NULL;
    if (has_begun && dladdr(&agent_settings, &self)) {
        map_own_file(self.dli_fname);
        injection__undo(&agent_settings, self.dli_fname, &environ);
    }
}

/*
 * The start-up code that compilers put in every program and library calls this, if it exists,
 * before that file's constructors. It is meant for profilers.
 */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((visibility("default"))) void __gmon_start__(void)
    __attribute__((alias("examine_process")));

/* A program that is built for gprof has a function of that name of its own. */
__attribute__((constructor)) static void examine_process(void)
{
    int error = errno;

    if (!has_begun)
        begin();
    /* A filter of the program's own may punish the calls that the wait takes. */
    if (!has_given_up && has_loaded_code_of_interest() &&
        injection__count_seccomp_filters() <= agent_settings.seccomp_filters)
        wait_at_gate();
    errno = error;
}
