#include "link.h"

#include "crash.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// vkchurn is woken after this many bytes, so that it reads while the application goes on writing.
enum { BYTES_BETWEEN_CALLS = RING_BYTES / 4 };

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static struct {
    int socket;
    ino_t socket_inode;
    shared_page *page; // NULL unless it is connected
    uint64_t written, announced;
    _Atomic uint32_t generation;
    uint64_t frames_ended;
    vkchurn_profile profile;
    bool submits_are_frames;
    driver_settings driver;
} channel;

void layer_lock(void) {
    pthread_mutex_lock(&lock);
}

bool layer_lock_unless_held(void) {
    return pthread_mutex_lock(&lock) == 0;
}

bool layer_try_lock(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

void layer_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static ino_t inode_of(int descriptor) {
    struct stat file;
    return fstat(descriptor, &file) == 0 ? file.st_ino : 0;
}

// A program that closes all its descriptors may since have opened a file of its own under the same number.
static bool has_socket(void) {
    return inode_of(channel.socket) == channel.socket_inode;
}

// A child that kept the socket would hide its parent's end, and one that kept the ring would garble it.
static void disconnect_child(void) {
    if (channel.page) {
        if (has_socket()) close(channel.socket);
        report_crashes_to(NULL);
        munmap(channel.page, sizeof *channel.page);
        channel.page = NULL;
    }
    // The lock knows its holder by an id that the child's thread does not have.
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(layer_lock, layer_unlock, disconnect_child);
}

__attribute__((destructor)) static void note_exit(void) {
    if (channel.page) channel.page->has_exited = true;
}

static shared_page *receive_page(int socket) {
    int file;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)];
    struct msghdr greeting = {.msg_iov = &(struct iovec){&(char){0}, 1},
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &greeting, MSG_CMSG_CLOEXEC)) <= 0 || !CMSG_FIRSTHDR(&greeting))
        return NULL;
    memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&greeting)), sizeof file);
    shared_page *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return page == MAP_FAILED ? NULL : page;
}

static bool connect_to(const char *name, address_kind kind) {
    struct sockaddr_un address;
    socklen_t length = channel_address(name, kind, &address);
    channel.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (channel.socket < 0) return false;
    if (TEMP_FAILURE_RETRY(connect(channel.socket, (struct sockaddr *)&address, length)) == 0)
        channel.page = receive_page(channel.socket);
    if (!channel.page) close(channel.socket);
    return channel.page;
}

static bool ensure_connection(void) {
    if (channel.page) return true;
    const char *name = getenv(CHANNEL_VARIABLE);
    if (!name || !(connect_to(name, AS_FILE) || connect_to(name, AS_ABSTRACT_NAME))) return false;
    channel.socket_inode = inode_of(channel.socket);
    report_crashes_to(&channel.page->crash);
    channel.written = channel.announced = 0;
    if (!channel.generation++) {
        channel.profile = channel.page->profile;
        channel.submits_are_frames = channel.page->submits_are_frames;
        channel.driver = channel.page->driver;
    }
    return true;
}

bool link_connect(void) {
    layer_lock();
    bool connected = ensure_connection();
    layer_unlock();
    if (connected) return true;
    const char *name = getenv(CHANNEL_VARIABLE);
    if (name) {
        fprintf(stderr, "vkchurn: the layer cannot reach vkchurn; let the program's sandbox see %s\n", name);
    } else {
        fputs("vkchurn: the layer cannot reach vkchurn; start the program with `vkchurn exec`, and let it "
              "keep the variable " CHANNEL_VARIABLE "\n",
              stderr);
    }
    return false;
}

const vkchurn_profile *link_profile(void) {
    return &channel.profile;
}

bool link_submits_are_frames(void) {
    return channel.submits_are_frames;
}

const driver_settings *link_driver(void) {
    return &channel.driver;
}

uint32_t link_generation(void) {
    return channel.page ? channel.generation : 0;
}

// vkchurn has ended, or can no longer be asked.
static _Noreturn void end_process(void) {
    if (channel.page) channel.page->has_lost_socket = true;
    raise(SIGKILL);
    abort();
}

// A full socket will wake vkchurn as well as one more byte would.
static void announce(void) {
    channel.announced = channel.written;
    if (!has_socket()) end_process();
    if (TEMP_FAILURE_RETRY(send(channel.socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL)) < 0 && errno != EAGAIN)
        end_process();
}

static reply await_reply(void) {
    reply answer;
    announce();
    if (TEMP_FAILURE_RETRY(recv(channel.socket, &answer, sizeof answer, 0)) != sizeof answer) end_process();
    return answer;
}

static void write_message(const message *sent, const char *text) {
    copy_to_ring(channel.page, channel.written, sent, sizeof *sent);
    if (text) copy_to_ring(channel.page, channel.written + sizeof *sent, text, sent->text_length);
    channel.written += sizeof *sent + sent->text_length;
    atomic_store_explicit(&channel.page->written, channel.written, memory_order_release);
}

void link_post(message sent, const char *text) {
    if (!ensure_connection()) end_process();
    sent.text_length = text ? (uint16_t)strnlen(text, MAX_MESSAGE_TEXT) : 0;
    // There is always room left to say that the ring is full.
    uint64_t unread = channel.written - atomic_load_explicit(&channel.page->read, memory_order_acquire);
    if (unread + 2 * sizeof sent + sent.text_length > RING_BYTES) {
        write_message(&(message){.type = MESSAGE_RING_FULL, .awaits_reply = true}, NULL);
        await_reply();
    }
    write_message(&sent, text);
    if (channel.written - channel.announced >= BYTES_BETWEEN_CALLS) announce();
}

void link_tell(message_type type) {
    layer_lock();
    link_post((message){.type = (uint8_t)type}, NULL);
    layer_unlock();
}

reply link_ask(message sent, const char *text) {
    sent.awaits_reply = true;
    link_post(sent, text);
    return await_reply();
}

race_report *link_race(void) {
    if (!ensure_connection()) end_process();
    return &channel.page->race;
}

race_totals *link_totals(void) {
    if (!ensure_connection()) end_process();
    return &channel.page->checked;
}

uint64_t link_frame(void) {
    return channel.frames_ended + 1;
}

void link_end_frame(void) {
    channel.frames_ended++;
    message frame = {.type = MESSAGE_FRAME, .awaits_reply = !channel.page || channel.page->holds_frames};
    link_post(frame, NULL);
    // vkchurn is woken in any case, as it times the frame by when it hears of it.
    if (frame.awaits_reply) {
        await_reply();
    } else {
        announce();
    }
}
