#include "run/whole/profile.h"

#include "base/sets.h"

#include <jansson.h>
#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

#define FORMAT_KEY "pleach-profile"
enum { FORMAT_VERSION = 1 };
/* A program that ends sooner runs twice, and the faster run counts. */
static const double REPEATED_SECONDS = 10, BRIEF_SECONDS = 200e-9;

static void region_profile_clear(gpointer data)
{
    g_array_unref(((RegionProfile *)data)->sizes);
}

static Profile *profile_new(void)
{
    Profile *profile = g_new0(Profile, 1);
    profile->regions = array_of(sizeof(RegionProfile), region_profile_clear);
    return profile;
}

void profile_free(Profile *profile)
{
    g_array_unref(profile->regions);
    g_free(profile);
}

/* Its text without white space, which editors and line ends change. */
static uint64_t fingerprint_of(const Region *region)
{
    uint64_t hash = 0;
    for (size_t at = region->span.start; at < region->span.end; at++)
        if (!g_ascii_isspace(region->file->text[at]))
            hash = hash_mix(hash, (unsigned char)region->file->text[at]);
    return hash;
}

static RegionProfile identity_of(const Region *region)
{
    g_autofree char *name = g_path_get_basename(region->file->name);
    g_autofree char *file = g_utf8_make_valid(name, -1);
    return (RegionProfile){.file = g_intern_string(file),
                           .function = g_intern_string(region->function),
                           .line = source_line_of(region->file, region->span.start),
                           .fingerprint = fingerprint_of(region)};
}

const RegionProfile *profile_find(const Profile *profile, const Region *region)
{
    if (!profile || !region)
        return NULL;
    const RegionProfile wanted = identity_of(region);
    const RegionProfile *nearest = NULL;
    FOR_ITEMS (const RegionProfile, known, profile->regions)
        if (known->fingerprint == wanted.fingerprint && known->function == wanted.function &&
            known->file == wanted.file &&
            (!nearest || labs((long)known->line - (long)wanted.line) <
                             labs((long)nearest->line - (long)wanted.line)))
            nearest = known;
    return nearest;
}

bool region_is_brief(const RegionProfile *region)
{
    return region->seconds < BRIEF_SECONDS * (double)region->calls;
}

static Edition *timed_edition(const GPtrArray *programs, SizesNoted sizes)
{
    Edition *edition = edition_new(false, sizes);
    FOR_EACH (const Program, program, programs)
        g_array_append_vals(edition->parts, &(Part){program, NULL, true}, 1);
    return edition;
}

static bool may_be_the_probes_fault(const GError *error)
{
    return error_code(error) == ERROR_BUILD_FAILED || error_code(error) == ERROR_PROGRAM_CRASHED ||
           error_code(error) == ERROR_PROGRAM_FAILED;
}

/* A size may be behind a pointer that is null where the loops do not run. If the program fails with
 * probes, it has to show that it works without. */
static Edition *first_run(Application *application, const GPtrArray *programs,
                          Observation *observation, GError **error)
{
    for (SizesNoted sizes = SIZES_ALL;; sizes--) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(Edition) edition = timed_edition(programs, sizes);
        observation_clear(observation);
        if (application_run(application, edition, 0, observation, &failure))
            return g_steal_pointer(&edition);
        if (sizes == SIZES_NONE || !may_be_the_probes_fault(failure)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        g_autoptr(Edition) plain = edition_new(false, SIZES_NONE);
        observation_clear(observation);
        if (sizes == SIZES_ALL && !application_run(application, plain, 0, observation, error))
            return NULL;
    }
}

static Profile *profile_of_run(const Observation *run, const GPtrArray *programs)
{
    Profile *profile = profile_new();
    profile->seconds = run->seconds;
    profile->vector_bytes = run->vector_bytes;
    profile->has_openmp = run->has_openmp;
    for (guint k = 0; k < programs->len; k++) {
        const PartRecord *record = observed_part(run, k);
        RegionProfile region = identity_of(((const Program *)programs->pdata[k])->region);
        region.calls = record->calls;
        region.seconds = fmin(record->seconds, run->seconds);
        region.own_seconds = CLAMP(record->seconds - record->inner_seconds, 0, region.seconds);
        region.sizes = g_array_ref(record->sizes);
        g_array_append_val(profile->regions, region);
    }
    return profile;
}

Profile *profile_take(Application *application, const GPtrArray *programs, GError **unsteady,
                      GError **error)
{
    g_auto(Observation) first = {0};
    g_auto(Observation) second = {0};
    g_autoptr(Edition) edition = first_run(application, programs, &first, error);
    if (!edition)
        return NULL;
    if (first.seconds > REPEATED_SECONDS)
        return profile_of_run(&first, programs);
    if (!application_run(application, edition, 0, &second, error))
        return NULL;
    check_steady(application, &first, &second, unsteady);
    return profile_of_run(second.seconds < first.seconds ? &second : &first, programs);
}

char *profile_write(const Profile *profile)
{
    json_t *regions = json_array();
    FOR_ITEMS (const RegionProfile, region, profile->regions) {
        json_t *sizes = json_object();
        FOR_ITEMS (const Setting, setting, region->sizes)
            json_object_set_new(sizes, setting->name, json_integer(setting->value));
        g_autofree char *fingerprint =
            g_strdup_printf("%016" G_GINT64_MODIFIER "x", region->fingerprint);
        json_array_append_new(regions, json_pack("{ss ss sI ss sI sf sf so}", "file", region->file,
                                                 "function", region->function, "line",
                                                 (json_int_t)region->line, "fingerprint",
                                                 fingerprint, "calls", (json_int_t)region->calls,
                                                 "seconds", region->seconds, "own-seconds",
                                                 region->own_seconds, "sizes", sizes));
    }
    g_autoptr(json_t) root = json_pack("{si sf si sb so}", FORMAT_KEY, FORMAT_VERSION, "seconds",
                                       profile->seconds, "vector-bytes", profile->vector_bytes,
                                       "openmp", profile->has_openmp, "regions", regions);
    g_autofree char *text = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    return g_strconcat(text, "\n", NULL);
}

bool is_profile(const Source *file)
{
    g_autoptr(Source) clean = source_clean(file);
    return g_str_has_suffix(file->name, ".profile") ||
           (clean->text[strspn(clean->text, " \t\n")] == '{' &&
            strstr(clean->text, "\"" FORMAT_KEY "\""));
}

static bool read_region(Profile *profile, json_t *entry, json_error_t *complaint)
{
    const char *file = NULL;
    const char *function = NULL;
    const char *fingerprint = NULL;
    json_int_t line = 0;
    json_int_t calls = 0;
    json_t *sizes = NULL;
    RegionProfile region = {0};
    if (json_unpack_ex(entry, complaint, 0, "{ss ss sI ss sI sF sF so}", "file", &file, "function",
                       &function, "line", &line, "fingerprint", &fingerprint, "calls", &calls,
                       "seconds", &region.seconds, "own-seconds", &region.own_seconds, "sizes",
                       &sizes) != 0)
        return false;
    region.file = g_intern_string(file);
    region.function = g_intern_string(function);
    region.line = (size_t)CLAMP(line, 0, G_MAXINT);
    region.fingerprint = g_ascii_strtoull(fingerprint, NULL, 16);
    region.calls = (long)calls;
    region.sizes = settings_new();
    g_array_append_val(profile->regions, region);
    g_strlcpy(complaint->text, "a time or count is negative, or a size is no whole number",
              sizeof complaint->text);
    for (void *next = json_object_iter(sizes); next; next = json_object_iter_next(sizes, next)) {
        if (!json_is_integer(json_object_iter_value(next)))
            return false;
        settings_put(region.sizes, g_intern_string(json_object_iter_key(next)),
                     (long)json_integer_value(json_object_iter_value(next)));
    }
    return json_is_object(sizes) && calls >= 0 && region.seconds >= 0 && region.own_seconds >= 0;
}

static void *fail_to_read(GError **error, const Source *file, size_t offset, const char *cause)
{
    fail_at(error, file, MIN(offset, file->length), "this is no sound profile: %s", cause);
    return error_classify(error, ERROR_BAD_INPUT);
}

Profile *profile_read(const Source *file, GError **error)
{
    g_autoptr(Source) clean = source_clean(file);
    json_error_t complaint;
    g_autoptr(json_t) root =
        json_loadb(clean->text, clean->length, JSON_REJECT_DUPLICATES, &complaint);
    if (!root)
        return fail_to_read(error, clean, (size_t)MAX(complaint.position - 1, 0), complaint.text);
    if (json_integer_value(json_object_get(root, FORMAT_KEY)) > FORMAT_VERSION)
        return fail_to_read(error, clean, 0, "a later pleach wrote it");
    g_autoptr(Profile) profile = profile_new();
    int version = 0;
    int width = 0;
    int has_openmp = 0;
    json_t *regions = NULL;
    if (json_unpack_ex(root, &complaint, 0, "{si sF si sb so}", FORMAT_KEY, &version, "seconds",
                       &profile->seconds, "vector-bytes", &width, "openmp", &has_openmp, "regions",
                       &regions) != 0)
        return fail_to_read(error, clean, 0, complaint.text);
    if (!(profile->seconds > 0) || !json_is_array(regions) ||
        (width != 0 && width != 16 && width != 32 && width != 64))
        return fail_to_read(error, clean, 0,
                            "`seconds`, `vector-bytes` or `regions` cannot be right");
    profile->vector_bytes = (unsigned)width;
    profile->has_openmp = has_openmp;
    for (size_t k = 0; k < json_array_size(regions); k++)
        if (!read_region(profile, json_array_get(regions, k), &complaint))
            return fail_to_read(error, clean, 0, complaint.text);
    return g_steal_pointer(&profile);
}
