/* Source lines and call targets, in libraries that real compilers build. */
#include <dlfcn.h>

#include "elf_support.h"
#include "parser/names.h"

static const char c_source[] =
    "static inline __attribute__((always_inline)) int inner(int (*f)(void))\n"
    "{ return f() + 1; }\n"
    "static inline __attribute__((always_inline)) int middle(int (*f)(void))\n"
    "{ return inner(f) * 3; }\n"
    "int entry(int (*f)(void))\n"
    "{ return middle(f) - 5; }\n";
#define C_FRAMES "inner a.c:2, middle a.c:4, entry a.c:6"

static u64 noted_return_address;

static int note_caller(void)
{
    noted_return_address = (u64)__builtin_return_address(0);
    return 0;
}

/* Builds a.so, and checks the frames at which its entry() calls back. */
static void assert_frames(const char *build_command, const char *expected)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    g_autoptr(GString) text = g_string_new(NULL);

    shell(build_command);

    void *library = dlopen("./a.so", RTLD_NOW);
    struct space *space = space_of(getpid());

    ((void (*)(int (*)(void)))dlsym(library, "entry"))(note_caller);
    space__describe_call(space, noted_return_address, frames);
    for (unsigned i = 0; i < frames->len; i++) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        g_autofree char *file = g_path_get_basename(frame->file ? frame->file : "?");

        g_string_append_printf(text, "%s%s %s:%u", i ? ", " : "",
                               frame->function ? frame->function : "?", file, frame->line);
        assert_true(g_str_has_suffix(frame->module, "/a.so"));
    }
    space__free(space);
    dlclose(library);
    unlink("a.so");
    assert_string_equal(text->str, expected);
}

#define SHARED " -O2 -shared -fPIC -o a.so "

TEST(resolves_inlined_c)
{
    write_file("a.c", c_source);
    /* In DWARF 4, GCC writes an empty range at the start of .text as the end of the list. */
    assert_frames("gcc -gdwarf-4 -ffunction-sections" SHARED "a.c", C_FRAMES);
    assert_frames("gcc -gdwarf-5 -gz" SHARED "a.c", C_FRAMES);
    assert_frames("gcc -g -flto" SHARED "a.c", C_FRAMES);
    assert_frames("clang -gdwarf-4" SHARED "a.c", C_FRAMES);
    assert_frames("clang -gdwarf-5 -ffunction-sections" SHARED "a.c", C_FRAMES);
    assert_frames("gcc" SHARED "a.c", "entry ?:0");
}

TEST(demangles_cplusplus)
{
    write_file("a.cc", "namespace mesh { template <class T> struct Grid {\n"
                       "  __attribute__((always_inline)) static T swap(T (*f)())\n"
                       "  { return f() + 1; } };\n"
                       "__attribute__((noinline)) static int step(int (*f)())\n"
                       "{ return Grid<int>::swap(f) * 3; } }\n"
                       "extern \"C\" int entry(int (*f)()) { return mesh::step(f) + 1; }\n");
    assert_frames("g++ -g" SHARED "a.cc", "mesh::Grid<int>::swap a.cc:3, mesh::step a.cc:5");
    assert_frames("clang -g" SHARED "a.cc", "mesh::Grid<int>::swap a.cc:3, mesh::step a.cc:5");
    assert_frames("g++" SHARED "a.cc", "mesh::step ?:0");
    assert_frames("g++ -s" SHARED "a.cc", "? ?:0");
}

TEST(resolves_a_contained_fortran_procedure)
{
    write_file("a.f90", "module solver\ncontains\n"
                        "subroutine outer(f)\n  external f\n  call halo\ncontains\n"
                        "subroutine halo\n  call f\nend subroutine\n"
                        "end subroutine\nend module\n");
    assert_frames("gfortran -g -Wl,--defsym=entry=__solver_MOD_outer" SHARED "-O0 a.f90",
                  "halo a.f90:8");
}

#define SPLIT "objcopy --only-keep-debug a.so a.debug; objcopy -g --add-gnu-debuglink=a.debug a.so;"
#define REPLACE "gcc -g -shared -fPIC a.c -o a.debug"

TEST(accepts_only_a_matching_debug_file)
{
    write_file("a.c", c_source);
    assert_frames("gcc -g -Wl,--build-id" SHARED "a.c;" SPLIT, C_FRAMES);
    assert_frames("gcc -g -Wl,--build-id" SHARED "a.c;" SPLIT REPLACE, "entry ?:0");
    assert_frames("gcc -g -Wl,--build-id=none" SHARED "a.c;" SPLIT REPLACE, "entry ?:0");
    assert_frames("gcc -g -Wl,--build-id=none" SHARED "a.c;" SPLIT
                  "mkdir .debug; mv a.debug .debug",
                  C_FRAMES);
    assert_frames("gcc -g" SHARED "a.c;" SPLIT "rm -r .debug a.debug; mkfifo a.debug", "entry ?:0");
}

#define SHARE "gcc -g" SHARED "a.c; cp a.so b.so; rm -f common; dwz -m common -M common a.so b.so;"

TEST(takes_a_dwz_file_only_from_the_same_writers)
{
    write_file("a.c", c_source);
    assert_frames(SHARE "chmod 644 a.so common", C_FRAMES);
    assert_frames(SHARE "chmod 644 a.so; chmod 666 common", "? a.c:2, ? a.c:4, entry a.c:6");
}

TEST(leaves_a_name_that_would_expand_without_bound)
{
    g_autoptr(GString) name = g_string_new("_Z1fI1AIiiE");

    /* Each template argument holds the one before it twice. */
    for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        g_string_append_printf(name, "S0_IS%c_S%c_E", *last, *last);
    g_string_append(name, "Evv");

    g_autofree char *small = name__demangle("_Z1fI1AIiiES0_IS1_S1_EEvv");
    g_autofree char *huge = name__demangle(name->str);

    assert_string_equal(small, "f<A<int, int>, A<A<int, int>, A<int, int> > >");
    assert_string_equal(huge, name->str);
}

static void assert_call_reaches_getpid(const char *build_command)
{
    shell(build_command);

    void *library = dlopen("./a.so", RTLD_NOW);
    struct space *space = space_of(getpid());
    const struct mapping *mapping = space__mapping_at(space, space__lookup(space, "entry"));
    const struct symbol *entry = module__find_symbol(mapping->module, "entry");
    struct call_target targets[8] = {0};
    unsigned count = 0;

    for (u64 end = entry->address + 1; end < entry->address + entry->size && count < 8; end++)
        count += module__call_target(mapping->module, end, &targets[count]) == 0;
    assert_int_equal(count, 2);
    assert_false(targets[0].through_slot);
    assert_int_equal(targets[0].address, module__find_symbol(mapping->module, "local")->address);
    assert_true(targets[1].through_slot);
    assert_ptr_equal(*(void **)(mapping->bias + targets[1].address), dlsym(RTLD_DEFAULT, "getpid"));
    space__free(space);
    dlclose(library);
}

TEST(sees_through_the_plt)
{
    write_file("a.c", "int getpid(void); volatile int n;\n"
                      "__attribute__((noinline)) static void local(void) { n++; }\n"
                      "int entry(int (*f)(void)) { local(); n = getpid(); return f() + 1; }\n");
    assert_call_reaches_getpid("gcc" SHARED "a.c");
#ifdef __x86_64__
    assert_call_reaches_getpid("gcc -fno-plt" SHARED "a.c");
    assert_call_reaches_getpid("gcc -fcf-protection -Wl,-z,ibtplt" SHARED "a.c");
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(resolves_inlined_c),
        SCRATCH_TEST(demangles_cplusplus),
        SCRATCH_TEST(resolves_a_contained_fortran_procedure),
        SCRATCH_TEST(accepts_only_a_matching_debug_file),
        SCRATCH_TEST(takes_a_dwz_file_only_from_the_same_writers),
        SCRATCH_TEST(leaves_a_name_that_would_expand_without_bound),
        SCRATCH_TEST(sees_through_the_plt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
