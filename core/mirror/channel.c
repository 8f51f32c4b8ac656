#include "mirror/channel.h"

#include "base/math.h"
#include "mirror/endings.h"
#include "mirror/stacks.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

static bool fail_in_system(churn_mirror *mirror, const char *what) {
    return FAIL(mirror, CHURN_INVALID_STATE, "cannot %s: %s", what, strerror(errno));
}

static bool watch(const churn_channel *channel, int socket) {
    return epoll_ctl(channel->poller, EPOLL_CTL_ADD, socket, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static bool start_listening(churn_channel *channel, const char *path) {
    channel->poller = epoll_create1(EPOLL_CLOEXEC);
    bool listens = channel->poller >= 0;
    for (address_kind kind = 0; kind < ADDRESS_KINDS; kind++) {
        struct sockaddr_un address;
        socklen_t length = channel_address(path, kind, &address);
        int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        channel->listeners[kind] = listener;
        listens = listens && listener >= 0 && bind(listener, (struct sockaddr *)&address, length) == 0 &&
                  listen(listener, SOMAXCONN) == 0 && watch(channel, listener);
    }
    return listens;
}

churn_channel *churn_channel_open(churn_mirror *mirror, const char *path, bool submits_are_frames,
                                  const driver_settings *driver) {
    churn_channel *channel = array_reserve(&mirror->channels, 1) ? malloc(sizeof *channel) : NULL;
    if (!channel) {
        churn_no_memory(mirror->sink);
        return NULL;
    }
    *channel = (churn_channel){.mirror = mirror, .submits_are_frames = submits_are_frames, .driver = *driver};
    *array_next(&mirror->channels) = channel;
    if (start_listening(channel, path)) return channel;
    fail_in_system(mirror, "open a socket for the application");
    churn_channel_close(channel);
    return NULL;
}

static void close_if_open(int descriptor) {
    if (descriptor >= 0) close(descriptor);
}

// `departed` has room for every connection.
static void disconnect(churn_channel *channel, size_t index) {
    connection **place = &channel->connections.items[index], *gone = *place;
    memmove(place, place + 1, (--channel->connections.count - index) * sizeof *place);
    churn_mirror_process_ended(channel->mirror, &gone->process);
    close(gone->socket);
    *array_next(&channel->departed) = gone;
}

static void free_connection(connection *process) {
    if (process->page != MAP_FAILED) munmap(process->page, sizeof *process->page);
    close_if_open(process->pidfd);
    free(process);
}

void churn_channel_close(churn_channel *channel) {
    while (channel->connections.count)
        disconnect(channel, 0);
    for (size_t i = 0; i < channel->departed.count; i++)
        free_connection(channel->departed.items[i]);
    array_free(&channel->connections);
    array_free(&channel->departed);
    for (address_kind kind = 0; kind < ADDRESS_KINDS; kind++)
        close_if_open(channel->listeners[kind]);
    close_if_open(channel->poller);

    churn_mirror *mirror = channel->mirror;
    size_t index = 0;
    while (mirror->channels.items[index] != channel)
        index++;
    mirror->channels.items[index] = mirror->channels.items[--mirror->channels.count];
    free(channel);
}

// A sum stops at the largest integer that Lua has, whatever the page holds.
static void add_count(uint64_t *sum, uint64_t count) {
    *sum += min_u64(count, INT64_MAX - *sum);
}

static void add_checked(race_totals *sum, const connection *process) {
    const race_totals *own = &process->page->checked;
    add_count(&sum->submissions, own->submissions);
    add_count(&sum->certain_bytes, own->certain_bytes);
    add_count(&sum->unwatched_bytes, own->unwatched_bytes);
    add_count(&sum->suspects, own->suspects);
    add_count(&sum->with_unknown_command, own->with_unknown_command);
    add_count(&sum->with_shared_signal, own->with_shared_signal);
    add_count(&sum->never_waited_for, own->never_waited_for);
    if (!*sum->unknown_command) COPY_TEXT(sum->unknown_command, own->unknown_command);
}

churn_channel_info churn_describe_channel(const churn_channel *channel) {
    churn_channel_info info = channel->counts;
    info.descriptor = channel->poller;
    for (size_t i = 0; i < channel->connections.count; i++) {
        info.using_vulkan += !channel->connections.items[i]->is_done;
        add_checked(&info.checked, channel->connections.items[i]);
    }
    for (size_t i = 0; i < channel->departed.count; i++)
        add_checked(&info.checked, channel->departed.items[i]);
    return info;
}

// ---- New processes ----

// A name in the abstract namespace has no permissions, so any user could connect.
static bool is_same_user(int socket) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           (peer.uid == geteuid() || !geteuid());
}

// If the process has died meanwhile, the next read of its socket says so.
static void send_descriptor(int socket, int descriptor) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr greeting = {.msg_iov = &(struct iovec){&(char){0}, 1},
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&greeting);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    sendmsg(socket, &greeting, MSG_NOSIGNAL);
}

static bool share_page(churn_channel *channel, connection *process) {
    int file = memfd_create("vkchurn", MFD_CLOEXEC);
    if (file < 0) return false;
    if (ftruncate(file, sizeof *process->page) == 0)
        process->page = mmap(NULL, sizeof *process->page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (process->page != MAP_FAILED) {
        process->page->profile = channel->mirror->ledger->profile;
        process->page->submits_are_frames = channel->submits_are_frames;
        process->page->driver = channel->driver;
        process->page->holds_frames = true;
        send_descriptor(process->socket, file);
    }
    close(file);
    return process->page != MAP_FAILED;
}

static bool add_process(churn_channel *channel, int socket) {
    bool has_room = array_reserve(&channel->connections, 1) &&
                    array_reserve(&channel->departed, channel->connections.count + 1);
    connection *process = has_room ? malloc(sizeof *process) : NULL;
    if (!process) {
        close(socket);
        return NO_MEMORY(channel->mirror);
    }
    *process = (connection){.socket = socket, .pidfd = churn_open_peer(socket), .page = MAP_FAILED};
    if (watch(channel, socket) && share_page(channel, process)) {
        *array_next(&channel->connections) = process;
        return true;
    }
    fail_in_system(channel->mirror, "share memory with the application");
    close(socket);
    free_connection(process);
    return false;
}

static bool accept_processes(churn_channel *channel, int listener) {
    for (int socket; (socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        if (!is_same_user(socket)) {
            close(socket);
        } else if (!add_process(channel, socket)) {
            return false;
        }
    }
    return errno == EAGAIN || errno == ECONNABORTED || errno == EINTR ||
           fail_in_system(channel->mirror, "accept a process of the application");
}

// ---- Processes whose sockets have closed ----

// A socket closes when its process ends or calls exec, and also when a program closes all its descriptors.
static churn_news follow_departed(churn_channel *channel) {
    for (size_t i = channel->departed.count; i--;) {
        connection *process = channel->departed.items[i];
        process_state state = churn_find_ending(process->pidfd, process->page, &channel->mirror->crash);
        bool is_lost = process->page->has_lost_socket || process->page->written != process->read;
        if (state == PROCESS_RUNS && !is_lost) continue;
        channel->departed.items[i] = channel->departed.items[--channel->departed.count];
        add_checked(&channel->counts.checked, process);
        free_connection(process);
        channel->counts.vanished += state == PROCESS_VANISHED;
        if (state == PROCESS_CRASHED) return CHURN_HEARD_CRASH;
        if (is_lost) return CHURN_HEARD_LOST;
    }
    return CHURN_HEARD_NOTHING;
}

// ---- Messages ----

static void send_reply(const churn_mirror *mirror, connection *process) {
    const churn_memory_stats *stats = churn_running_stats(mirror->ledger);
    reply answer;
    memset(&answer, 0, sizeof answer);
    answer.granted = process->granted;
    for (uint32_t heap = 0; heap < CHURN_MAX_HEAPS; heap++) {
        answer.budget[heap] = stats->budgets[heap];
        answer.usage[heap] = stats->heaps[heap].reserved;
    }
    send(process->socket, &answer, sizeof answer, MSG_NOSIGNAL);
    process->awaits_reply = process->granted = false;
}

// Empties the socket of the bytes that announce messages. False if the process has ended.
static bool is_alive(const connection *process) {
    char byte;
    ssize_t received;
    while ((received = recv(process->socket, &byte, 1, 0)) > 0)
        continue;
    return received < 0 && (errno == EAGAIN || errno == EINTR);
}

static bool take_message(churn_mirror *mirror, connection *process, uint64_t written, message *heard) {
    uint64_t unread = written - process->read;
    copy_from_ring(process->page, process->read, heard, sizeof *heard);
    if (unread > RING_BYTES || unread < sizeof *heard + heard->text_length ||
        heard->text_length > MAX_MESSAGE_TEXT)
        return churn_mirror_fail_overwritten(mirror);
    copy_from_ring(process->page, process->read + sizeof *heard, mirror->text, heard->text_length);
    mirror->text[heard->text_length] = '\0';
    process->read += sizeof *heard + heard->text_length;
    return true;
}

// It reads no further than the ring's end at the start, so that a busy process cannot keep the script
// waiting.
static churn_news read_ring(churn_channel *channel, connection *process) {
    churn_mirror *mirror = channel->mirror;
    uint64_t written = atomic_load(&process->page->written);
    churn_news news = CHURN_HEARD_NOTHING;
    while (news == CHURN_HEARD_NOTHING && process->read != written) {
        message heard;
        uint64_t start = process->read;
        if (!take_message(mirror, process, written, &heard) ||
            !churn_mirror_prepare(mirror, &process->process, &heard))
            return CHURN_HEARD_FAULT;
        // The message may destroy the very buffer that has just passed a ceiling, so it is left for the next
        // call.
        if (churn_passed_ceiling(mirror->ledger)) {
            process->read = start;
            return CHURN_HEARD_CEILING;
        }
        process->awaits_reply = heard.awaits_reply;
        process->is_done = heard.type == MESSAGE_DONE;
        channel->counts.instances += heard.type == MESSAGE_INSTANCE;
        channel->counts.devices += heard.type == MESSAGE_DEVICE;
        channel->counts.has_timelines |= heard.type == MESSAGE_TIMELINE;
        news = heard.type == MESSAGE_RACE
                   ? churn_mirror_race(mirror, &process->process, &process->page->race)
                   : churn_mirror_message(mirror, &process->process, &heard, &process->granted);
        if (news == CHURN_HEARD_NOTHING && churn_passed_ceiling(mirror->ledger)) news = CHURN_HEARD_CEILING;
    }
    atomic_store(&process->page->read, process->read);
    if (process->awaits_reply && news == CHURN_HEARD_NOTHING) send_reply(mirror, process);
    return news;
}

churn_news churn_channel_serve(churn_channel *channel, bool holds_frames) {
    churn_mirror *mirror = channel->mirror;
    for (size_t i = 0; i < channel->connections.count; i++) {
        connection *process = channel->connections.items[i];
        process->page->holds_frames = holds_frames;
        if (process->awaits_reply) send_reply(mirror, process);
    }

    for (size_t turns = channel->connections.count; turns; turns--) {
        size_t index = channel->next_served % channel->connections.count;
        connection *process = channel->connections.items[index];
        bool alive = is_alive(process);
        channel->next_served = index + 1;
        churn_news news = read_ring(channel, process);
        if (news != CHURN_HEARD_NOTHING) return news;
        if (alive) continue;
        disconnect(channel, index);
        channel->next_served = index;
    }
    // Those that have ended come first, so that a process never meets the memory of one that ran before it.
    for (address_kind kind = 0; kind < ADDRESS_KINDS; kind++)
        if (!accept_processes(channel, channel->listeners[kind])) return CHURN_HEARD_FAULT;
    return follow_departed(channel);
}
