/* Choosing and opening a device. */
#include "run/vulkan/runner.h"

#include <string.h>

static const char VALIDATION_LAYER[] = "VK_LAYER_KHRONOS_validation";
static const char NO_DEVICE[] = "there is no Vulkan device; install a driver (on Debian, "
                                "mesa-vulkan-drivers has one that needs no GPU)";

bool refuse(Device *device, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!device->error)
        device->error = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

bool succeeded(Device *device, VkResult result, const char *what)
{
    if (result == VK_SUCCESS)
        return true;
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        return refuse(device, "there is not enough memory to %s; give smaller sizes", what);
    if (result == VK_ERROR_DEVICE_LOST)
        return refuse(device, "the device was lost, perhaps because a kernel ran too long");
    return refuse(device, "Vulkan fails to %s, with error %d", what, result);
}

static VKAPI_ATTR VkBool32 VKAPI_CALL
note_complaint(G_GNUC_UNUSED VkDebugUtilsMessageSeverityFlagBitsEXT severity,
               G_GNUC_UNUSED VkDebugUtilsMessageTypeFlagsEXT type,
               const VkDebugUtilsMessengerCallbackDataEXT *message, void *data)
{
    Device *device = data;
    if (!device->complaint)
        device->complaint = g_strdup(message->pMessage);
    return VK_FALSE;
}

/* A layer may also be turned on from outside, so its messages are always listened to. */
static bool create_instance(Device *device)
{
    const bool validates = g_getenv("PLEACH_VALIDATE") && *g_getenv("PLEACH_VALIDATE");
    const VkValidationFeaturesEXT features = {
        VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, .enabledValidationFeatureCount = 1,
        .pEnabledValidationFeatures = &(VkValidationFeatureEnableEXT){
            VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT}};
    const VkInstanceCreateInfo wish = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pNext = validates ? &features : NULL,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .pApplicationName = "pleach",
                                                 .apiVersion = VK_API_VERSION_1_2},
        .enabledLayerCount = validates,
        .ppEnabledLayerNames = (const char *const[]){VALIDATION_LAYER},
        .enabledExtensionCount = 1 + validates,
        .ppEnabledExtensionNames = (const char *const[]){
            VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME}};
    const VkResult result = vkCreateInstance(&wish, NULL, &device->instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        return refuse(device, "Vulkan's validation layer is asked for and not installed (on "
                              "Debian, vulkan-validationlayers)");
    if (result != VK_SUCCESS)
        return refuse(device, NO_DEVICE);
    const VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = note_complaint,
        .pUserData = device};
    const PFN_vkCreateDebugUtilsMessengerEXT listen =
        (PFN_vkCreateDebugUtilsMessengerEXT)vkGetInstanceProcAddr(device->instance,
                                                                  "vkCreateDebugUtilsMessengerEXT");
    return succeeded(device, listen(device->instance, &listener, NULL, &device->messenger),
                     "listen to its layers");
}

/* The chain of features that a device has, or is asked for. */
typedef struct {
    VkPhysicalDeviceFeatures2 basic;
    VkPhysicalDeviceVulkan11Features of_1_1;
    VkPhysicalDeviceVulkan12Features of_1_2;
} Features;

static void link_features(Features *features, const VkPhysicalDeviceProperties *properties)
{
    features->basic.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    features->of_1_1.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    features->of_1_2.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    features->basic.pNext = properties->apiVersion >= VK_API_VERSION_1_2 ? &features->of_1_1 : NULL;
    features->of_1_1.pNext = &features->of_1_2;
}

static bool find_queue(VkPhysicalDevice physical, uint32_t *family)
{
    uint32_t count = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, NULL);
    g_autofree VkQueueFamilyProperties *families = g_new(VkQueueFamilyProperties, count + 1);
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (*family = 0; *family < count; ++*family)
        if (families[*family].queueFlags & VK_QUEUE_COMPUTE_BIT)
            return true;
    return false;
}

/* What the device lacks, or NULL. */
static const char *lack_of(VkPhysicalDevice physical, const VkPhysicalDeviceProperties *properties,
                           unsigned needs)
{
    uint32_t family = 0;
    if (properties->apiVersion < VK_API_VERSION_1_1 || !find_queue(physical, &family))
        return "compute shaders of Vulkan 1.1";
    Features has = {0};
    link_features(&has, properties);
    vkGetPhysicalDeviceFeatures2(physical, &has.basic);
    if (needs & NEEDS_DOUBLE && !has.basic.features.shaderFloat64)
        return "double precision";
    if (needs & NEEDS_INT64 && !has.basic.features.shaderInt64)
        return "integers of 64 bits";
    if (needs & NEEDS_INT16 &&
        !(has.basic.features.shaderInt16 && has.of_1_1.storageBuffer16BitAccess))
        return "integers of 16 bits";
    if (needs & NEEDS_INT8 && !(has.of_1_2.shaderInt8 && has.of_1_2.storageBuffer8BitAccess))
        return "integers of 8 bits";
    return NULL;
}

static int rank_of(VkPhysicalDeviceType type)
{
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU     ? 3
           : type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? 2
                                                            : type != VK_PHYSICAL_DEVICE_TYPE_CPU;
}

/* The fastest kind among those that can run the shaders and have the name asked for. */
static bool choose(Device *device, unsigned needs)
{
    const char *wanted = g_getenv("PLEACH_DEVICE") ? g_getenv("PLEACH_DEVICE") : "";
    uint32_t count = 0;
    if (vkEnumeratePhysicalDevices(device->instance, &count, NULL) != VK_SUCCESS || count == 0)
        return refuse(device, NO_DEVICE);
    g_autofree VkPhysicalDevice *all = g_new(VkPhysicalDevice, count);
    vkEnumeratePhysicalDevices(device->instance, &count, all);
    g_autoptr(GString) reasons = g_string_new("");
    for (uint32_t k = 0; k < count; k++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(all[k], &properties);
        const char *lack = strcasestr(properties.deviceName, wanted)
                               ? lack_of(all[k], &properties, needs)
                               : "the name that PLEACH_DEVICE asks for";
        if (lack) {
            g_string_append_printf(reasons, "; %s does not have %s", properties.deviceName, lack);
        } else if (!device->physical ||
                   rank_of(properties.deviceType) > rank_of(device->properties.deviceType)) {
            device->physical = all[k];
            device->properties = properties;
        }
    }
    return device->physical ? find_queue(device->physical, &device->family)
                            : refuse(device, "no Vulkan device can run this%s", reasons->str);
}

bool device_open(Device *device, unsigned needs)
{
    if (!create_instance(device) || !choose(device, needs))
        return false;
    /* With robust access, a wild subscript cannot reach memory outside the buffers. */
    Features wanted = {.basic.features = {.robustBufferAccess = true,
                                          .shaderFloat64 = (needs & NEEDS_DOUBLE) != 0,
                                          .shaderInt64 = (needs & NEEDS_INT64) != 0,
                                          .shaderInt16 = (needs & NEEDS_INT16) != 0},
                       .of_1_1.storageBuffer16BitAccess = (needs & NEEDS_INT16) != 0,
                       .of_1_2.shaderInt8 = (needs & NEEDS_INT8) != 0,
                       .of_1_2.storageBuffer8BitAccess = (needs & NEEDS_INT8) != 0};
    link_features(&wanted, &device->properties);
    const VkDeviceCreateInfo wish = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = &wanted.basic,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){
                                         .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = device->family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &(float){1}}};
    if (!succeeded(device, vkCreateDevice(device->physical, &wish, NULL, &device->handle),
                   "open the device"))
        return false;
    vkGetDeviceQueue(device->handle, device->family, 0, &device->queue);
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = device->family};
    return succeeded(device, vkCreateCommandPool(device->handle, &pool, NULL, &device->commands),
                     "make a command pool");
}

void device_close(Device *device)
{
    if (device->handle) {
        vkDestroyCommandPool(device->handle, device->commands, NULL);
        vkDestroyDevice(device->handle, NULL);
    }
    if (device->messenger)
        ((PFN_vkDestroyDebugUtilsMessengerEXT)vkGetInstanceProcAddr(
            device->instance, "vkDestroyDebugUtilsMessengerEXT"))(device->instance,
                                                                  device->messenger, NULL);
    if (device->instance)
        vkDestroyInstance(device->instance, NULL);
}
