/* The parts of pleach-vulkan. main.c describes its input and output. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <vulkan/vulkan.h>

/* What a shader may need of a device beyond the least that Vulkan promises. */
typedef enum {
    NEEDS_DOUBLE = 1 << 0,
    NEEDS_INT64 = 1 << 1,
    NEEDS_INT16 = 1 << 2,
    NEEDS_INT8 = 1 << 3,
} Needs;

typedef struct {
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    uint32_t family;
    VkDevice handle;
    VkQueue queue;
    VkCommandPool commands;
    char *complaint; /* The first message of a validation layer. */
    char *error;     /* The first failure. */
} Device;

/* device.c */
/* Records the failure, and returns false. */
bool refuse(Device *device, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool succeeded(Device *device, VkResult result, const char *what);
bool device_open(Device *device, unsigned needs);
/* Leaves the messages. */
void device_close(Device *device);

/* pipeline.c */
typedef struct {
    const json_t *wish;
    char *code; /* SPIR-V. */
    size_t code_bytes;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle;
} Pipeline;

/* Adds to `needs`. */
bool pipeline_compile(Device *device, Pipeline *pipeline, unsigned *needs);
bool pipeline_create(Device *device, Pipeline *pipeline);
void pipeline_clear(const Device *device, Pipeline *pipeline);

/* run.c */
/* Appends the time of each repetition to `seconds`. */
bool run_once(Device *device, const Pipeline *pipelines, size_t count, const json_t *wish,
              json_t *seconds);

static inline uint64_t number_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static inline uint32_t item_at(const json_t *object, const char *key, size_t position)
{
    return (uint32_t)json_integer_value(json_array_get(json_object_get(object, key), position));
}

static inline const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}
