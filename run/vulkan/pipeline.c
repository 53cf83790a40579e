/* From a shader's source to a pipeline, within the device's limits. */
#include "run/vulkan/runner.h"

#include <string.h>

/* Reads the capabilities, which are the first instructions of a module. */
static unsigned needs_of(const Pipeline *pipeline)
{
    enum { HEADER_WORDS = 5, OP_CAPABILITY = 2 << 16 | 17 };
    static const struct {
        uint32_t capability;
        Needs need;
    } table[] = {{10, NEEDS_DOUBLE},  {11, NEEDS_INT64}, {22, NEEDS_INT16},
                 {4433, NEEDS_INT16}, {39, NEEDS_INT8},  {4448, NEEDS_INT8}};
    const uint32_t *words = (const uint32_t *)(void *)pipeline->code;
    unsigned needs = 0;
    for (size_t at = HEADER_WORDS;
         at + 1 < pipeline->code_bytes / sizeof *words && words[at] == OP_CAPABILITY; at += 2)
        for (size_t k = 0; k < G_N_ELEMENTS(table); k++)
            needs |= table[k].capability == words[at + 1] ? table[k].need : 0;
    return needs;
}

bool pipeline_compile(Device *device, Pipeline *pipeline, unsigned *needs)
{
    const char *source = text_at(pipeline->wish, "source");
    g_autofree char *binary = g_strconcat(source, ".spv", NULL);
    g_autofree char *compiler = g_find_program_in_path("glslangValidator");
    if (!compiler)
        return refuse(device, "there is no program `glslangValidator` to compile shaders; install "
                              "it (on Debian, glslang-tools)");
    const char *arguments[] = {compiler, "-V",   "--target-env", "vulkan1.1", "--quiet",
                               "-o",     binary, source,         NULL};
    g_autofree char *printed = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_DEFAULT, NULL, NULL, &printed, NULL,
                      &status, NULL) ||
        status != 0 || !g_file_get_contents(binary, &pipeline->code, &pipeline->code_bytes, NULL))
        return refuse(device, "glslangValidator does not compile a shader:\n%.1000s",
                      printed ? g_strstrip(printed) : "");
    *needs |= needs_of(pipeline);
    return true;
}

static bool within(Device *device, uint64_t wanted, uint64_t most, const char *what)
{
    return wanted <= most || refuse(device, "a kernel needs %lu %s, and %s allows %lu", wanted,
                                    what, device->properties.deviceName, most);
}

static bool fits(Device *device, const json_t *wish)
{
    const VkPhysicalDeviceLimits *limits = &device->properties.limits;
    uint64_t invocations = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        invocations *= item_at(wish, "size", axis);
        if (!within(device, item_at(wish, "size", axis), limits->maxComputeWorkGroupSize[axis],
                    "invocations along one axis of a group"))
            return false;
    }
    return within(device, invocations, limits->maxComputeWorkGroupInvocations,
                  "invocations in a group") &&
           within(device, number_at(wish, "shared"), limits->maxComputeSharedMemorySize,
                  "bytes of shared memory") &&
           within(device, number_at(wish, "pushed"), limits->maxPushConstantsSize,
                  "bytes of push constants") &&
           within(device, json_array_size(json_object_get(wish, "bindings")),
                  limits->maxPerStageDescriptorStorageBuffers, "buffers");
}

static bool create_layout(Device *device, Pipeline *pipeline)
{
    const uint32_t count = (uint32_t)json_array_size(json_object_get(pipeline->wish, "bindings"));
    g_autofree VkDescriptorSetLayoutBinding *bindings =
        g_new(VkDescriptorSetLayoutBinding, count + 1);
    for (uint32_t k = 0; k < count; k++)
        bindings[k] = (VkDescriptorSetLayoutBinding){item_at(pipeline->wish, "bindings", k),
                                                     VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = count,
        .pBindings = bindings};
    const VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                        (uint32_t)number_at(pipeline->wish, "pushed")};
    const VkPipelineLayoutCreateInfo layout = {.sType =
                                                   VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &pipeline->set_layout,
                                               .pushConstantRangeCount = pushed.size > 0,
                                               .pPushConstantRanges = &pushed};
    return succeeded(device,
                     vkCreateDescriptorSetLayout(device->handle, &set, NULL, &pipeline->set_layout),
                     "lay out the buffers") &&
           succeeded(device,
                     vkCreatePipelineLayout(device->handle, &layout, NULL, &pipeline->layout),
                     "lay out a pipeline");
}

bool pipeline_create(Device *device, Pipeline *pipeline)
{
    const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = pipeline->code_bytes,
                                           .pCode = (const uint32_t *)(void *)pipeline->code};
    VkShaderModule module = VK_NULL_HANDLE;
    if (!fits(device, pipeline->wish) || !create_layout(device, pipeline) ||
        !succeeded(device, vkCreateShaderModule(device->handle, &code, NULL, &module),
                   "load a shader"))
        return false;
    const VkComputePipelineCreateInfo wish = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = pipeline->layout};
    const VkResult result =
        vkCreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &wish, NULL, &pipeline->handle);
    vkDestroyShaderModule(device->handle, module, NULL);
    return succeeded(device, result, "compile a shader for the device");
}

void pipeline_clear(const Device *device, Pipeline *pipeline)
{
    g_free(pipeline->code);
    if (!device->handle)
        return;
    vkDestroyPipeline(device->handle, pipeline->handle, NULL);
    vkDestroyPipelineLayout(device->handle, pipeline->layout, NULL);
    vkDestroyDescriptorSetLayout(device->handle, pipeline->set_layout, NULL);
}
