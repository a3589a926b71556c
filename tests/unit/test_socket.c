/* A server on a path, and its callers, in one thread. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "socket/client.h"
#include "socket/server.h"

static struct connection *waiting;

static void echo(struct connection *connection, struct message *request, void *context)
{
    SCOPED_MESSAGE(reply);

    (void)context;
    message__add_text(&reply, message__text(request));
    message__add_number(&reply, connection__caller(connection)->pid);
    connection__reply(connection, &reply);
}

static void forget(gpointer unused)
{
    (void)unused;
    waiting = NULL;
}

static void put_off(struct connection *connection, struct message *request, void *context)
{
    (void)request, (void)context;
    waiting = connection;
    g_datalist_set_data_full(connection__data(connection), "test", connection, forget);
}

static int ask(const char *path, const char *kind)
{
    SCOPED_MESSAGE(request);
    int fd = client__connect(path);

    message__add_text(&request, kind);
    message__add_text(&request, "hello");
    assert_int_equal(client__send(fd, &request), 0);
    return fd;
}

static void receive(int fd, struct message *reply)
{
    while (!poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0))
        g_main_context_iteration(NULL, TRUE);
    assert_int_equal(client__receive(fd, reply), 0);
}

static void leave_dead_socket(const char *path)
{
    struct sockaddr_un address;
    socklen_t length;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);

    assert_int_equal(address__parse(path, &address, &length), 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, length), 0);
    close(fd);
}

static void a_path_is_served_and_replies_may_wait(void **state)
{
    static const struct request_kind kinds[] = {{"echo", echo}, {"wait", put_off}, {0}};
    char folder[] = "/tmp/mpitrace-socket-XXXXXX", path[64];
    struct server *server = server__new(NULL);
    SCOPED_MESSAGE(reply);
    struct stat file;

    (void)state;
    g_snprintf(path, sizeof(path), "%s/socket", g_mkdtemp(folder));
    server__add_kinds(server, kinds, NULL);
    assert_true(g_file_set_contents(path, "precious", -1, NULL));
    assert_null(server__listen(server, path, NULL));
    assert_int_equal(unlink(path), 0);
    leave_dead_socket(path);
    assert_non_null(server__listen(server, path, NULL));
    assert_null(server__listen(server, path, NULL));
    assert_int_equal(stat(path, &file), 0);
    assert_int_equal(file.st_mode, S_IFSOCK | 0666);

    int patient = ask(path, "wait"), prompt = ask(path, "echo");

    receive(prompt, &reply);
    assert_int_equal(message__number(&reply), 0);
    assert_string_equal(message__text(&reply), "hello");
    assert_int_equal(message__number(&reply), getpid());
    while (!waiting)
        g_main_context_iteration(NULL, TRUE);
    connection__refuse(waiting, -5, "too late");
    receive(patient, &reply);
    assert_int_equal(message__number(&reply), -5);
    assert_string_equal(message__text(&reply), "too late");
    close(patient);
    while (waiting)
        g_main_context_iteration(NULL, TRUE);
    close(prompt);
    server__free(server);
    assert_int_equal(rmdir(folder), 0);
}

static void a_cut_message_is_broken_not_overrun(void **state)
{
    SCOPED_MESSAGE(whole);

    (void)state;
    message__add_text(&whole, "name");
    message__add_number(&whole, 7);
    for (size_t length = 0; length <= whole.length; length++) {
        struct message cut = {.bytes = whole.bytes, .length = length};

        message__text(&cut);
        assert_int_equal(message__number(&cut), length == whole.length ? 7 : 0);
        assert_int_equal(cut.broken, length < whole.length);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_is_served_and_replies_may_wait),
        cmocka_unit_test(a_cut_message_is_broken_not_overrun),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
