/* One run: buffers in, the dispatches in order, buffers out. */
#include "run/vulkan/runner.h"

#include <stdio.h>
#include <string.h>

enum { STAGING_BYTES = 16 << 20, DISPATCHES_IN_BATCH = 4096, DISPATCH_HEADER = 4 };

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDeviceSize bytes;
} Buffer;

typedef struct {
    Device *device;
    const Pipeline *pipelines;
    const json_t *wishes; /* For the buffers. */
    Buffer *buffers;
    Buffer staging;
    void *mapped;
    VkDescriptorPool pool;
    VkDescriptorSet *sets;
    VkCommandBuffer commands;
} Run;

/* Every buffer has a type of memory on the device, and one that the host can map. */
static uint32_t memory_type(const Device *device, uint32_t allowed, VkMemoryPropertyFlags wanted)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(device->physical, &memory);
    uint32_t type = 0;
    while (type + 1 < memory.memoryTypeCount &&
           !(allowed >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted))
        type++;
    return type;
}

static bool buffer_create(Device *device, Buffer *buffer, VkMemoryPropertyFlags properties)
{
    const VkBufferCreateInfo wish = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = buffer->bytes,
                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                              VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                              VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (!succeeded(device, vkCreateBuffer(device->handle, &wish, NULL, &buffer->handle),
                   "make a buffer"))
        return false;
    VkMemoryRequirements needed;
    vkGetBufferMemoryRequirements(device->handle, buffer->handle, &needed);
    const VkMemoryAllocateInfo memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needed.size,
        .memoryTypeIndex = memory_type(device, needed.memoryTypeBits, properties)};
    return succeeded(device, vkAllocateMemory(device->handle, &memory, NULL, &buffer->memory),
                     "hold the buffers") &&
           succeeded(device, vkBindBufferMemory(device->handle, buffer->handle, buffer->memory, 0),
                     "bind a buffer");
}

static void buffer_clear(const Device *device, const Buffer *buffer)
{
    vkDestroyBuffer(device->handle, buffer->handle, NULL);
    vkFreeMemory(device->handle, buffer->memory, NULL);
}

static bool create_buffers(Run *run)
{
    Device *device = run->device;
    /* Shaders also index with ints. */
    const uint64_t most = MIN(device->properties.limits.maxStorageBufferRange, INT32_MAX);
    for (size_t k = 0; k < json_array_size(run->wishes); k++) {
        const json_t *wish = json_array_get(run->wishes, k);
        if (number_at(wish, "bytes") > most)
            return refuse(device,
                          "%s takes %lu bytes, and the limit for one buffer on %s is %lu; give "
                          "smaller sizes",
                          text_at(wish, "name"), number_at(wish, "bytes"),
                          device->properties.deviceName, most);
        run->buffers[k].bytes = MAX((number_at(wish, "bytes") + 3) / 4 * 4, 8);
        run->staging.bytes = MIN(MAX(run->staging.bytes, run->buffers[k].bytes), STAGING_BYTES);
        if (!buffer_create(device, &run->buffers[k], VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
            return false;
    }
    return buffer_create(device, &run->staging,
                         VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                             VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) &&
           succeeded(
               device,
               vkMapMemory(device->handle, run->staging.memory, 0, VK_WHOLE_SIZE, 0, &run->mapped),
               "map a buffer");
}

static void bind_buffers(const Run *run, const json_t *kernel, VkDescriptorSet set)
{
    for (size_t b = 0; b < json_array_size(json_object_get(kernel, "bindings")); b++)
        for (size_t k = 0; k < json_array_size(run->wishes); k++) {
            const VkWriteDescriptorSet write = {
                .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                .dstSet = set,
                .dstBinding = item_at(kernel, "bindings", b),
                .descriptorCount = 1,
                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .pBufferInfo = &(VkDescriptorBufferInfo){run->buffers[k].handle, 0, VK_WHOLE_SIZE}};
            if (number_at(json_array_get(run->wishes, k), "binding") == write.dstBinding)
                vkUpdateDescriptorSets(run->device->handle, 1, &write, 0, NULL);
        }
}

static bool create_sets(Run *run, size_t count)
{
    Device *device = run->device;
    const VkDescriptorPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = (uint32_t)count + 1,
        .poolSizeCount = 1,
        .pPoolSizes =
            &(VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                    (uint32_t)(count * json_array_size(run->wishes)) + 1}};
    if (!succeeded(device, vkCreateDescriptorPool(device->handle, &pool, NULL, &run->pool),
                   "make a descriptor pool"))
        return false;
    for (size_t k = 0; k < count; k++) {
        const VkDescriptorSetAllocateInfo set = {.sType =
                                                     VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                                 .descriptorPool = run->pool,
                                                 .descriptorSetCount = 1,
                                                 .pSetLayouts = &run->pipelines[k].set_layout};
        if (!succeeded(device, vkAllocateDescriptorSets(device->handle, &set, &run->sets[k]),
                       "make a descriptor set"))
            return false;
        bind_buffers(run, run->pipelines[k].wish, run->sets[k]);
    }
    return true;
}

static bool begin(Run *run)
{
    Device *device = run->device;
    const VkCommandBufferAllocateInfo wish = {.sType =
                                                  VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                              .commandPool = device->commands,
                                              .commandBufferCount = 1};
    const VkCommandBufferBeginInfo once = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return succeeded(device, vkAllocateCommandBuffers(device->handle, &wish, &run->commands),
                     "make a command buffer") &&
           succeeded(device, vkBeginCommandBuffer(run->commands, &once), "record commands");
}

/* All that follows, on the device or the host, sees what the last command wrote. */
static void add_barrier(const Run *run)
{
    const VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = writes,
                                     .dstAccessMask = writes | VK_ACCESS_SHADER_READ_BIT |
                                                      VK_ACCESS_TRANSFER_READ_BIT |
                                                      VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(run->commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier,
                         0, NULL, 0, NULL);
}

static bool submit(Run *run)
{
    Device *device = run->device;
    const VkSubmitInfo work = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &run->commands};
    const bool is_done =
        succeeded(device, vkEndCommandBuffer(run->commands), "record commands") &&
        succeeded(device, vkQueueSubmit(device->queue, 1, &work, VK_NULL_HANDLE), "start work") &&
        succeeded(device, vkQueueWaitIdle(device->queue), "finish work");
    vkFreeCommandBuffers(device->handle, device->commands, 1, &run->commands);
    return is_done;
}

static bool copy_part(Run *run, VkBuffer from, VkBuffer to, VkBufferCopy part)
{
    if (!begin(run))
        return false;
    vkCmdCopyBuffer(run->commands, from, to, 1, &part);
    add_barrier(run);
    return submit(run);
}

/* What the file lacks of the buffer is zero. */
static bool upload(Run *run, const Buffer *buffer, const char *path)
{
    FILE *file = path ? fopen(path, "rb") : NULL;
    bool is_well = file || !path || refuse(run->device, "cannot read %s", path);
    for (VkDeviceSize done = 0; is_well && done < buffer->bytes; done += run->staging.bytes) {
        const size_t bytes = MIN(run->staging.bytes, buffer->bytes - done);
        const size_t read =
            file && !feof(file) && !ferror(file) ? fread(run->mapped, 1, bytes, file) : 0;
        memset((char *)run->mapped + read, 0, bytes - read);
        is_well =
            copy_part(run, run->staging.handle, buffer->handle, (VkBufferCopy){0, done, bytes});
    }
    if (file)
        fclose(file);
    return is_well;
}

static bool download(Run *run, const Buffer *buffer, const char *path)
{
    FILE *file = fopen(path, "wb");
    bool is_well = file;
    for (VkDeviceSize done = 0; is_well && done < buffer->bytes; done += run->staging.bytes) {
        const size_t bytes = MIN(run->staging.bytes, buffer->bytes - done);
        is_well =
            copy_part(run, buffer->handle, run->staging.handle, (VkBufferCopy){done, 0, bytes}) &&
            fwrite(run->mapped, 1, bytes, file) == bytes;
    }
    return (file && fclose(file) == 0 && is_well) || refuse(run->device, "cannot write %s", path);
}

/* Gives the words that the dispatch takes. */
static size_t add_dispatch(const Run *run, const uint32_t *words)
{
    const Pipeline *pipeline = &run->pipelines[words[0]];
    const uint32_t pushed = (uint32_t)number_at(pipeline->wish, "pushed");
    const uint32_t *most = run->device->properties.limits.maxComputeWorkGroupCount;
    vkCmdBindPipeline(run->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    vkCmdBindDescriptorSets(run->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0, 1,
                            &run->sets[words[0]], 0, NULL);
    if (pushed > 0)
        vkCmdPushConstants(run->commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed,
                           words + DISPATCH_HEADER);
    vkCmdDispatch(run->commands, MIN(words[1], most[0]), MIN(words[2], most[1]),
                  MIN(words[3], most[2]));
    add_barrier(run);
    return DISPATCH_HEADER + pushed / sizeof *words;
}

static bool dispatch_all(Run *run, const uint32_t *words, size_t count)
{
    for (size_t at = 0; at < count;) {
        if (!begin(run))
            return false;
        for (int k = 0; k < DISPATCHES_IN_BATCH && at < count; k++)
            at += add_dispatch(run, words + at);
        if (!submit(run))
            return false;
    }
    return true;
}

static bool transfer_all(Run *run, bool back)
{
    for (size_t k = 0; k < json_array_size(run->wishes); k++) {
        const json_t *wish = json_array_get(run->wishes, k);
        const char *result = text_at(wish, "result");
        if (!(back ? !result || download(run, &run->buffers[k], result)
                   : upload(run, &run->buffers[k], text_at(wish, "start"))))
            return false;
    }
    return true;
}

/* The time includes recording the dispatches, as a host would have to, and no transfers. */
static bool repeat(Run *run, const json_t *wish, json_t *seconds)
{
    g_autofree char *words = NULL;
    size_t bytes = 0;
    if (!g_file_get_contents(text_at(wish, "dispatches"), &words, &bytes, NULL))
        return refuse(run->device, "cannot read the dispatches");
    double left = json_number_value(json_object_get(wish, "seconds"));
    for (uint64_t k = 0; k == 0 || (k < number_at(wish, "repetitions") && left > 0); k++) {
        if (!transfer_all(run, false))
            return false;
        const gint64 start = g_get_monotonic_time();
        if (!dispatch_all(run, (const uint32_t *)(void *)words, bytes / sizeof(uint32_t)))
            return false;
        const double taken = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
        json_array_append_new(seconds, json_real(taken));
        left -= taken;
        if (k == 0 && !transfer_all(run, true))
            return false;
    }
    return true;
}

bool run_once(Device *device, const Pipeline *pipelines, size_t count, const json_t *wish,
              json_t *seconds)
{
    const json_t *wishes = json_object_get(wish, "buffers");
    g_autofree Buffer *buffers = g_new0(Buffer, json_array_size(wishes) + 1);
    g_autofree VkDescriptorSet *sets = g_new0(VkDescriptorSet, count + 1);
    Run run = {device, pipelines, wishes, buffers, .staging.bytes = 4, .sets = sets};
    const bool is_done =
        create_buffers(&run) && create_sets(&run, count) && repeat(&run, wish, seconds);
    vkDestroyDescriptorPool(device->handle, run.pool, NULL);
    buffer_clear(device, &run.staging);
    for (size_t k = 0; k < json_array_size(wishes); k++)
        buffer_clear(device, &buffers[k]);
    return is_done;
}
