// player [together] FILE...: runs the random programs that tests/race_oracle/ writes, one after another or
// each on a thread of its own. Every byte that the program of FILE reads goes to FILE.out. player: describes
// the device.
//
// A program has a step on each line: the name of a function below, and then its arguments, which are numbers.
#include "shared/pipelines.h"

#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 8, MAX_OBJECTS = 256, MAX_STEPS = 4096, MAX_THREADS = 16, MAX_BYTES = 1 << 16 };

typedef struct program program;
typedef void action(program *self, const uint32_t *arguments);

typedef struct {
    action *run;
    uint32_t arguments[MAX_ARGUMENTS];
} step;

typedef struct {
    program *program;
    const step *next, *end;
    pthread_t thread;
} thread_of_steps;

// A program numbers its objects of each kind from 1, so that 0 is VK_NULL_HANDLE.
struct program {
    uint32_t seed;
    int output;
    step steps[MAX_STEPS];
    thread_of_steps threads[MAX_THREADS], main_thread;
    uint32_t thread_count;

    VkDeviceMemory blocks[MAX_OBJECTS];
    uint8_t *mappings[MAX_OBJECTS];
    VkBuffer buffers[MAX_OBJECTS];
    VkFence fences[MAX_OBJECTS];
    VkSemaphore semaphores[MAX_OBJECTS];
    VkEvent events[MAX_OBJECTS];
    VkQueryPool timestamps;
    VkCommandPool pools[MAX_QUEUES];

    // Of the submission that is being recorded.
    submission work;
    VkCommandBuffer commands;
};

static race_device device;
static layouts layout;
static VkPipeline pipeline;
// Lavapipe also waits for its queue when it is asked for a query's result.
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

// ---- Memory ----

// block, size, whether it is non-coherent
static void allocate(program *self, const uint32_t *a) {
    self->blocks[a[0]] = new_mappable_block(&device, a[1], a[2] ? NON_COHERENT : COHERENT);
    self->mappings[a[0]] = map_block(&device.gpu, self->blocks[a[0]]);
}

// block
static void free_block(program *self, const uint32_t *a) {
    vkFreeMemory(device.gpu.device, self->blocks[a[0]], NULL);
    self->blocks[a[0]] = VK_NULL_HANDLE;
}

// block
static void remap(program *self, const uint32_t *a) {
    vkUnmapMemory(device.gpu.device, self->blocks[a[0]]);
    self->mappings[a[0]] = map_block(&device.gpu, self->blocks[a[0]]);
}

// buffer, block, offset, size
static void bind_buffer(program *self, const uint32_t *a) {
    char name[64];
    snprintf(name, sizeof name, "buffer %u of seed %u", a[0], self->seed);
    self->buffers[a[0]] = bind_new_buffer(&device, self->blocks[a[1]], a[2], a[3], name);
}

// buffer
static void destroy_buffer(program *self, const uint32_t *a) {
    vkDestroyBuffer(device.gpu.device, self->buffers[a[0]], NULL);
    self->buffers[a[0]] = VK_NULL_HANDLE;
}

// block, offset, size or 0 for all the rest
static void flush(program *self, const uint32_t *a) {
    flush_range(&device, self->blocks[a[0]], a[1], a[2] ? a[2] : VK_WHOLE_SIZE);
}

static void invalidate(program *self, const uint32_t *a) {
    invalidate_range(&device, self->blocks[a[0]], a[1], a[2] ? a[2] : VK_WHOLE_SIZE);
}

// ---- The CPU's accesses ----

// A value below 256 is repeated. Any other seeds bytes below 128.
static void make_bytes(uint8_t *out, uint32_t size, uint32_t value) {
    for (uint32_t i = 0; i < size; i++)
        out[i] = value < 256 ? value : (value + i) * 2654435761U >> 25;
}

// block, offset, size, value
static void cpu_write(program *self, const uint32_t *a) {
    make_bytes(self->mappings[a[0]] + a[1], a[2], a[3]);
}

// block, offset, size
static void kernel_write(program *self, const uint32_t *a) {
    int zeros = open("/dev/zero", O_RDONLY);
    REQUIRE(read(zeros, self->mappings[a[0]] + a[1], a[2]) == a[2]);
    close(zeros);
}

// block, offset, size, position in the output
static void cpu_read(program *self, const uint32_t *a) {
    uint8_t copy[MAX_BYTES];
    REQUIRE(a[2] <= sizeof copy);
    memcpy(copy, self->mappings[a[0]] + a[1], a[2]);
    REQUIRE(pwrite(self->output, copy, a[2], a[3]) == a[2]);
}

static void kernel_read(program *self, const uint32_t *a) {
    REQUIRE(pwrite(self->output, self->mappings[a[0]] + a[1], a[2], a[3]) == a[2]);
}

// ---- Commands, each of which is ordered after all before it ----

// queue, whether the commands go to a secondary command buffer
static void record(program *self, const uint32_t *a) {
    VkCommandPool pool = self->pools[a[0]];
    self->commands = start_recording(&device, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    self->work = (submission){.queue = a[0], .commands = self->commands};
    if (a[1]) self->commands = start_recording(&device, pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
}

static VkCommandBuffer after_barrier(const program *self) {
    full_barrier(self->commands);
    return self->commands;
}

// source, offset, target, offset, size
static void copy(program *self, const uint32_t *a) {
    vkCmdCopyBuffer(after_barrier(self), self->buffers[a[0]], self->buffers[a[2]], 1,
                    &(VkBufferCopy){a[1], a[3], a[4]});
}

// buffer, offset, size, byte
static void fill(program *self, const uint32_t *a) {
    vkCmdFillBuffer(after_barrier(self), self->buffers[a[0]], a[1], a[2], a[3] * 0x01010101);
}

// buffer, offset, size, value
static void update(program *self, const uint32_t *a) {
    uint8_t bytes[MAX_BYTES];
    REQUIRE(a[2] <= sizeof bytes);
    make_bytes(bytes, a[2], a[3]);
    vkCmdUpdateBuffer(after_barrier(self), self->buffers[a[0]], a[1], a[2], bytes);
}

// constants, offset, result, offset
static void dispatch(program *self, const uint32_t *a) {
    VkDescriptorBufferInfo input = {self->buffers[a[0]], a[1], MEMBERS_SIZE};
    VkDescriptorBufferInfo buffers[] = {input, input, {self->buffers[a[2]], a[3], RESULT_SIZE}};
    vkCmdBindPipeline(self->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    push_set(&device, &layout, self->commands, buffers);
    vkCmdDispatch(after_barrier(self), 1, 1, 1);
}

// event
static void set_event(program *self, const uint32_t *a) {
    self->events[a[0]] = new_event(&device);
    vkCmdSetEvent(after_barrier(self), self->events[a[0]], VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
}

// query
static void write_timestamp(program *self, const uint32_t *a) {
    vkCmdWriteTimestamp(after_barrier(self), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, self->timestamps, a[0]);
}

// ---- Submissions ----

// semaphore, whether it is a timeline
static void create_semaphore(program *self, const uint32_t *a) {
    self->semaphores[a[0]] =
        new_semaphore(&device, a[1] ? VK_SEMAPHORE_TYPE_TIMELINE : VK_SEMAPHORE_TYPE_BINARY);
}

static timepoint timepoint_of(const program *self, const uint32_t *a) {
    return (timepoint){self->semaphores[a[0]], a[1]};
}

// semaphore, value
static void add_wait(program *self, const uint32_t *a) {
    self->work.waits[self->work.waits[0].semaphore != NULL] = timepoint_of(self, a);
}

static void add_signal(program *self, const uint32_t *a) {
    self->work.signals[self->work.signals[0].semaphore != NULL] = timepoint_of(self, a);
}

static void signal_from_host(program *self, const uint32_t *a) {
    signal_timeline(&device, timepoint_of(self, a));
}

// fence or 0
static void submit_work(program *self, const uint32_t *a) {
    VK(vkEndCommandBuffer(after_barrier(self)));
    if (self->commands != self->work.commands) {
        vkCmdExecuteCommands(self->work.commands, 1, &self->commands);
        VK(vkEndCommandBuffer(self->work.commands));
    }
    if (a[0]) self->work.fence = self->fences[a[0]] = new_fence(&device);
    pthread_mutex_lock(&queue_lock);
    submit(&device, self->work);
    pthread_mutex_unlock(&queue_lock);
}

// ---- Learning that work is done ----

// whether to wait for all, and one or two fences
static void wait_fences(program *self, const uint32_t *a) {
    VkFence fences[] = {self->fences[a[1]], self->fences[a[2]]};
    VK(vkWaitForFences(device.gpu.device, a[2] ? 2 : 1, fences, a[0], UINT64_MAX));
}

// fence
static void spin_on_fence(program *self, const uint32_t *a) {
    poll_fence(&device, self->fences[a[0]]);
}

// semaphore, value
static void wait_timeline(program *self, const uint32_t *a) {
    wait_for_timeline(&device, timepoint_of(self, a));
}

static void spin_on_timeline(program *self, const uint32_t *a) {
    poll_timeline(&device, timepoint_of(self, a));
}

// event
static void spin_on_event(program *self, const uint32_t *a) {
    poll_event(&device, self->events[a[0]]);
}

// query, whether to poll it
static void get_query(program *self, const uint32_t *a) {
    pthread_mutex_lock(&queue_lock);
    (a[1] ? poll_query : wait_for_query)(&device, self->timestamps, a[0]);
    pthread_mutex_unlock(&queue_lock);
}

// whether to wait for the whole device, or else a queue
static void wait_idle(program *self, const uint32_t *a) {
    (void)self;
    pthread_mutex_lock(&queue_lock);
    VK(a[0] ? vkDeviceWaitIdle(device.gpu.device) : vkQueueWaitIdle(device.queues[a[1]]));
    pthread_mutex_unlock(&queue_lock);
}

// microseconds, in which the GPU gets ahead and the program learns nothing
static void linger(program *self, const uint32_t *a) {
    (void)self;
    nanosleep(&(struct timespec){.tv_nsec = a[0] * 1000L}, NULL);
}

// ---- Threads ----

static void *run_steps(void *argument) {
    thread_of_steps *thread = argument;
    while (thread->next < thread->end) {
        const step *current = thread->next++;
        current->run(thread->program, current->arguments);
    }
    return NULL;
}

// how many of the next steps a new thread takes
static void start_thread(program *self, const uint32_t *a) {
    REQUIRE(self->thread_count < MAX_THREADS);
    thread_of_steps *thread = &self->threads[self->thread_count++];
    *thread = (thread_of_steps){
        .program = self, .next = self->main_thread.next, .end = self->main_thread.next + a[0]};
    self->main_thread.next = thread->end;
    REQUIRE(pthread_create(&thread->thread, NULL, run_steps, thread) == 0);
}

static void join_threads(program *self, const uint32_t *a) {
    (void)a;
    while (self->thread_count > 0)
        REQUIRE(pthread_join(self->threads[--self->thread_count].thread, NULL) == 0);
}

// ---- Programs ----

// the seed, which is part of each buffer's name
static void seed(program *self, const uint32_t *a) {
    self->seed = a[0];
}

#define ACTION(name)                                                                                         \
    { #name, name }

static const struct {
    const char *name;
    action *run;
} ACTIONS[] = {
    ACTION(allocate),
    ACTION(free_block),
    ACTION(remap),
    ACTION(bind_buffer),
    ACTION(destroy_buffer),
    ACTION(flush),
    ACTION(invalidate),
    ACTION(cpu_write),
    ACTION(kernel_write),
    ACTION(cpu_read),
    ACTION(kernel_read),
    ACTION(record),
    ACTION(copy),
    ACTION(fill),
    ACTION(update),
    ACTION(dispatch),
    ACTION(set_event),
    ACTION(write_timestamp),
    ACTION(create_semaphore),
    ACTION(add_wait),
    ACTION(add_signal),
    ACTION(signal_from_host),
    ACTION(submit_work),
    ACTION(wait_fences),
    ACTION(spin_on_fence),
    ACTION(wait_timeline),
    ACTION(spin_on_timeline),
    ACTION(spin_on_event),
    ACTION(get_query),
    ACTION(wait_idle),
    ACTION(linger),
    ACTION(start_thread),
    ACTION(join_threads),
    ACTION(seed),
};

static step parse_step(char *line) {
    step parsed = {0};
    char *rest = line + strcspn(line, " \n");
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        parsed.arguments[i] = strtoul(rest, &rest, 10);
    line[strcspn(line, " \n")] = '\0';
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++)
        if (strcmp(line, ACTIONS[i].name) == 0) parsed.run = ACTIONS[i].run;
    REQUIRE(parsed.run);
    return parsed;
}

static void load(program *self, const char *path) {
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    char text[4096];
    size_t count = 0;
    while (fgets(text, sizeof text, file)) {
        REQUIRE(count < MAX_STEPS);
        self->steps[count++] = parse_step(text);
    }
    fclose(file);
    self->main_thread = (thread_of_steps){.program = self, .next = self->steps, .end = self->steps + count};
    snprintf(text, sizeof text, "%s.out", path);
    self->output = open(text, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    REQUIRE(self->output >= 0);
}

// A program ends by waiting for all of its work.
static void *play(void *path) {
    program *self = calloc(1, sizeof *self);
    REQUIRE(self);
    load(self, path);
    self->timestamps = new_timestamps(&device, MAX_OBJECTS);
    for (uint32_t queue = 0; queue < device.queue_count; queue++)
        self->pools[queue] = new_command_pool(&device, queue);

    run_steps(&self->main_thread);

    VkDevice vk = device.gpu.device;
    for (uint32_t queue = 0; queue < device.queue_count; queue++)
        vkDestroyCommandPool(vk, self->pools[queue], NULL);
    for (int i = 0; i < MAX_OBJECTS; i++) {
        vkDestroyBuffer(vk, self->buffers[i], NULL);
        vkDestroyFence(vk, self->fences[i], NULL);
        vkDestroySemaphore(vk, self->semaphores[i], NULL);
        vkDestroyEvent(vk, self->events[i], NULL);
    }
    for (int i = 0; i < MAX_OBJECTS; i++)
        vkFreeMemory(vk, self->blocks[i], NULL);
    vkDestroyQueryPool(vk, self->timestamps, NULL);
    close(self->output);
    free(self);
    return NULL;
}

static void play_together(int count, char **paths) {
    pthread_t threads[MAX_THREADS];
    REQUIRE(count <= MAX_THREADS);
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, play, paths[i]) == 0);
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

int main(int count, char **arguments) {
    device = open_race_device(false);
    layout = new_layouts(&device, PUSHED_SET);
    pipeline = new_compute_pipeline(&device, &layout, READS_UNIFORM);
    if (count == 1) {
        printf("queues %u atom %u non_coherent %d cpu %d\n", device.queue_count,
               (unsigned)device.gpu.limits.nonCoherentAtomSize,
               mappable_type(&device, NON_COHERENT) != mappable_type(&device, COHERENT), device.is_cpu);
    } else if (strcmp(arguments[1], "together") == 0) {
        play_together(count - 2, arguments + 2);
    } else {
        for (int i = 1; i < count; i++)
            play(arguments[i]);
    }
    vkDestroyPipeline(device.gpu.device, pipeline, NULL);
    destroy_layouts(&device, layout);
    close_gpu(&device.gpu);
    return 0;
}
