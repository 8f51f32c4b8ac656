// What an application's objects are called.
#include "mirror/mirror.h"

bool churn_mirror_set_name(churn_mirror *mirror, mirrored_name *name) {
    char *given = NULL;
    if (*mirror->text && !(given = strdup(mirror->text))) return NO_MEMORY(mirror);
    free(name->given);
    name->given = given;
    name->shown.name = given ? given : name->site_label;
    return true;
}

call_site churn_call_site(const mirrored_process *process, uint32_t site) {
    return site && site <= process->sites.count ? process->sites.items[site - 1] : (call_site){0};
}

mirrored_name churn_name_of_site(const mirrored_process *process, uint32_t site, churn_kind kind) {
    call_site found = churn_call_site(process, site);
    return (mirrored_name){.shown = {found.label, found.place, kind}, .site_label = found.label};
}

bool churn_mirror_add_site(churn_mirror *mirror, mirrored_process *process, uint32_t line) {
    call_site site = {0};
    char *file = strchr(mirror->text, '\n');
    if (file) {
        *file++ = '\0';
        site.place = (churn_site){churn_source(mirror->sink, file), line};
    }
    if (!array_reserve(&process->sites, 1) || !array_reserve(&mirror->site_labels, 1) ||
        !(site.label = strdup(mirror->text)))
        return NO_MEMORY(mirror);
    *array_next(&mirror->site_labels) = site.label;
    *array_next(&process->sites) = site;
    return true;
}
